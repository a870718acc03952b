"""Charges. Each quantity is a weighted sum over Y(A, Z), or a ratio of two."""

import numpy as np

from fymdn.checks import Array
from fymdn.evaluation.experiments.forward import Expected, scaled
from fymdn.evaluation.experiments.setup import Setup
from fymdn.evaluation.inference.terms import Effect
from fymdn.evaluation.nature.bases import Reference
from fymdn.quantities import POST_NEUTRON

_TINY = 1e-200  # keeps a ratio finite where no fragment is
_ELEMENTS = np.arange(100.0)


def elements(setup: Setup, x: Array) -> Expected:
    every_mass = np.ones((len(setup.masses), len(setup.fission.masses)))
    summed = scaled(_by_element(setup), x, *_summed(setup, x, every_mass, after_neutrons=False))
    return scaled(setup.constant("log scale"), x, *summed)


def independent(setup: Setup, x: Array) -> Expected:
    at, (places, columns) = setup.at(), setup.effect("log Y by mass")
    found = _summed(setup, x, at, setup.stage == POST_NEUTRON)
    for effect in (_by_element(setup), Effect(places, at @ columns), setup.constant("log scale")):
        found = scaled(effect, x, *found)
    return found


def fractional(setup: Setup, x: Array) -> Expected:
    return scaled(_by_element(setup), x, *mean(setup, x))


def mean(setup: Setup, x: Array) -> Expected:
    """Over each row's isobar: of the charge or, if the rows name one, of having it."""
    at, (yields, to_yields) = setup.at(), setup.fission.yields(x, setup.stage)
    sums, to_sums = _summed(setup, x, at, setup.stage == POST_NEUTRON)
    isobar = at @ yields + _TINY

    def pull_back(response: Array, jacobian: Array) -> None:
        to_sums(response / isobar, jacobian)
        to_yields(-(response * sums / isobar / isobar) @ at, jacobian)

    return sums / isobar, pull_back


def _summed(setup: Setup, x: Array, at: Array, after_neutrons: bool) -> Expected:
    """Σ at(A) Y(A, Z) over A, at each row's Z. If the rows name none, Σ Z of that."""
    fission = setup.fission
    parts, to_parts = fission.pre_neutron.by_chance(x)
    sources, slopes = at @ fission.neutrons.transfer(x) if after_neutrons else (at, None)
    own = {law: setup.effect(law) for law in ("polarisation", "log charge width")}
    nuclei = []
    for nucleus in fission.charges:
        p, to_laws = nucleus.linearise(x, own)
        counted = np.broadcast_to(nucleus.charges, (len(at), *p.shape))
        if setup.charges is not None:
            counted = counted == setup.charges[:, None, None]
        # (1 + laws, rows, masses): what each row counts of a mass, and its derivatives.
        nuclei.append((counted.transpose(1, 0, 2) @ np.dstack([p, to_laws])).T)
    by_mass = sum(yields * counted[0] for yields, counted in zip(parts, nuclei, strict=True))

    def pull_back(response: Array, jacobian: Array) -> None:
        responses = [response @ (sources * counted) for counted in nuclei]
        to_parts([each[0] for each in responses], jacobian)
        for nucleus, yields, each in zip(fission.charges, parts, responses, strict=True):
            for (law, effect), to_law in zip(
                nucleus.effects.items(), each[1:] * yields, strict=True
            ):
                effect.pull_back(to_law, jacobian)
                if law in own:
                    own[law].pull_back(to_law, jacobian)
        if slopes is not None:
            fission.neutrons.effect.pull_back(response @ (slopes * by_mass), jacobian)

    return (sources * by_mass).sum(1), pull_back


def _by_element(setup: Setup) -> Effect:
    assert setup.charges is not None
    reference = Reference.flat(_ELEMENTS, setup.reference.nucleus, setup.fission.energy_mev)
    places, columns = setup.layout.effect(setup.method, "log Y by Z", reference)
    return Effect(places, columns[setup.charges.astype(int).clip(0, len(_ELEMENTS) - 1)])
