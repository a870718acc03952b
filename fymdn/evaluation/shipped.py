"""The evaluation that comes with the package, and its predictions."""

from functools import cache
from typing import TYPE_CHECKING, Any

from fymdn import storage
from fymdn.evaluation.results.evaluation import Evaluation
from fymdn.quantities import PRE_NEUTRON
from fymdn.resources import bundled

if TYPE_CHECKING:
    from fymdn.evaluation.results.fragments import Fragments
    from fymdn.evaluation.results.products import Products


@cache
def shipped() -> Evaluation:
    """The shipped evaluation, as the exporters and `prior=` take it."""
    return storage.load(bundled("data") / "evaluation.npz")


def predict(
    reaction: str,
    energy_mev: Any = None,
    masses: Any = None,
    *,
    stage: str = PRE_NEUTRON,
    excitation_mev: float | None = None,
) -> Any:
    """Y(A) per fission as emitted, from the shipped evaluation of Z = 90–98.

    Args:
        reaction: Such as "U-235(n,f)" or "Cf-252(sf)". With `excitation_mev`, a nucleus: "U-236".
        energy_mev: The neutron's, up to 20 MeV; "thermal"; or the spectrum "fast" or "fission".
            Spontaneous fission has none. A list of energies gives a list of `Yields`.
        masses: Whole masses in u. By default all, A_c/2 ± 70.
        stage: "pre-neutron", or "post-neutron": after prompt and before delayed neutrons.
        excitation_mev: For the first-chance yields of one nucleus at this excitation.

    >>> y = predict("U-235(n,f)", energy_mev=2.44)
    >>> print(y.spread, round(y.mean.sum(), 9))
    true curve 2.0
    """
    return shipped().predict(
        reaction, energy_mev, masses, stage=stage, excitation_mev=excitation_mev
    )


def fragments(
    reaction: str, energy_mev: Any = None, *, excitation_mev: float | None = None
) -> "Fragments":
    """Y(A, Z, TKE) before the neutrons, with uncertainties, from the shipped evaluation.

    Args:
        reaction: Such as "U-235(n,f)" or "Cf-252(sf)". With `excitation_mev`, a nucleus: "U-236".
        energy_mev: The neutron's, up to 20 MeV; "thermal"; or the spectrum "fast" or "fission".
            Spontaneous fission has none.
        excitation_mev: For the first-chance fragments of one nucleus at this excitation.

    >>> f = fragments("U-235(n,f)", 2.0)
    >>> print(round(f.charge_yields.sum(), 9), *f.events(3).columns)
    2.0 light_mass light_charge heavy_mass heavy_charge tke_mev
    """
    return shipped().fragments(reaction, energy_mev, excitation_mev=excitation_mev)


def products(reaction: str, energy_mev: Any = None) -> "Products":
    """Independent and cumulative yields by nuclide and state, from the shipped evaluation.

    Args:
        reaction: Such as "U-235(n,f)" or "Cf-252(sf)".
        energy_mev: The neutron's, up to 20 MeV; "thermal"; or the spectrum "fast" or "fission".
            Spontaneous fission has none.

    >>> p = products("U-235(n,f)", "thermal")
    >>> print(round(p.independent["yield"].sum(), 6), round(p["Mo-99"]["cumulative"], 2))
    2.0 0.06
    """
    return shipped().products(reaction, energy_mev)
