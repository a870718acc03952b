"""Charges. Each quantity is a weighted sum over Y(A, Z), or a ratio of two."""

from collections.abc import Callable

import numpy as np

from fymdn.checks import Array
from fymdn.evaluation.experiments.forward import Expected, scaled
from fymdn.evaluation.experiments.setup import Setup
from fymdn.evaluation.inference.terms import Effect
from fymdn.evaluation.nature.bases import Reference
from fymdn.evaluation.nature.charges import NEUTRON_NUMBERS, Charges
from fymdn.evaluation.nature.neutrons import of_products
from fymdn.quantities import POST_NEUTRON

_TINY = 1e-200  # keeps a ratio finite where no fragment is
_OWN_LAWS = ("polarisation", "log charge width")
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
    weights, to_weights = fission.neutrons.multiplicities(x)
    # These are all (masses, rows, n or Z), and `_mean` takes the last axis away.
    by_n = (of_products(at) if after_neutrons else np.broadcast_to(at, (len(weights), *at.shape))).T
    weights, own = weights.T[:, None], {law: setup.effect(law) for law in _OWN_LAWS}
    of_n = _mean(by_n, weights)

    def of_nucleus(nucleus: Charges) -> tuple[Array, Callable[[Array, Array, Array], Array]]:
        p, to_laws = nucleus.linearise(x, own)
        p, by_z = p[:, None], nucleus.charges[:, None]
        if setup.charges is not None:
            by_z = by_z == setup.charges[:, None]
        of_z, favour = _mean(by_z, p), nucleus.favour(x)[nucleus.product_neutrons]
        # As in `Charges.with_neutrons`, the favour acts only between the departures from the means.
        from_z, from_n = p * (by_z - of_z), weights * (by_n - of_n)
        on_z, on_n = from_n @ favour.transpose(0, 2, 1), from_z @ favour

        def pull_back(yields: Array, response: Array, jacobian: Array) -> Array:
            """Returns the rows' slopes in P(n | A)."""
            yields = yields[:, None, None]
            to_p = by_z * (of_n - _mean(on_z, p)) + (by_z - of_z) * on_z
            slopes = response @ (yields * to_p @ to_laws).T
            for (law, effect), to_law in zip(nucleus.effects.items(), slopes, strict=True):
                effect.pull_back(to_law, jacobian)
                if law in own:
                    own[law].pull_back(to_law, jacobian)
            if after_neutrons:
                to_favour = _by_neutrons(nucleus, yields * from_z, from_n)
                nucleus.favour.pull_back(response @ to_favour, jacobian)
            return yields * (by_n * (of_z - _mean(on_n, weights)) + (by_n - of_n) * on_n)

        return (of_z * of_n + _mean(from_z, on_z))[..., 0].T, pull_back

    counted, to_nuclei = zip(*map(of_nucleus, fission.charges), strict=True)

    def pull_back(response: Array, jacobian: Array) -> None:
        to_parts([response @ own for own in counted], jacobian)
        both = zip(to_nuclei, parts, strict=True)
        to_n = np.sum([each(yields, response, jacobian) for each, yields in both], axis=0)
        if after_neutrons:
            to_weights(response @ to_n.T, jacobian)

    return np.einsum("krm,km->r", counted, parts), pull_back


def _mean(values: Array, weights: Array) -> Array:
    return (values * weights).sum(-1, keepdims=True)


def _by_neutrons(nucleus: Charges, by_z: Array, by_n: Array) -> Array:
    """(rows, NEUTRON_NUMBERS): the sum of by_z × by_n over all that leaves a product of that N."""
    masses, rows = np.nonzero(by_n.any(-1))
    sums = np.zeros((by_n.shape[1], len(NEUTRON_NUMBERS)))
    cells = np.broadcast_to(by_z, (*by_n.shape[:2], by_z.shape[2]))[masses, rows, :, None]
    places = rows[:, None, None], nucleus.product_neutrons[masses]
    np.add.at(sums, places, cells * by_n[masses, rows, None])
    return sums


def _by_element(setup: Setup) -> Effect:
    assert setup.charges is not None
    reference = Reference.flat(_ELEMENTS, setup.reference.nucleus, setup.fission.energy_mev)
    places, columns = setup.layout.effect(setup.method, "log Y by Z", reference)
    return Effect(places, columns[setup.charges.astype(int).clip(0, len(_ELEMENTS) - 1)])
