"""Charges. Each quantity is a weighted sum of the independent yields, or a ratio of two."""

import numpy as np

from fymdn.checks import Array
from fymdn.evaluation.experiments.forward import Expected, scaled
from fymdn.evaluation.experiments.setup import Setup
from fymdn.evaluation.inference.terms import Effect
from fymdn.evaluation.nature.bases import Reference
from fymdn.quantities import POST_NEUTRON

_TINY = 1e-200  # keeps a ratio finite where no fragment is
_OWN_LAWS = ("polarisation", "log charge width")
_BATCH = 100
_ELEMENTS = np.arange(100.0)


def elements(setup: Setup, x: Array) -> Expected:
    summed = scaled(_by_element(setup), x, *counted(setup, x))
    return scaled(setup.constant("log scale"), x, *summed)


def independent(setup: Setup, x: Array) -> Expected:
    places, columns = setup.effect("log Y by mass")
    return scaled(Effect(places, setup.at() @ columns), x, *elements(setup, x))


def fractional(setup: Setup, x: Array) -> Expected:
    return scaled(_by_element(setup), x, *ratio(setup, x))


def ratio(setup: Setup, x: Array) -> Expected:
    """Over the row's isobar or chain, or for an isomer over the states that its row names."""
    (yields, to_yields), top, under = _yields(setup, x), setup.weights, setup.under.weights
    whole = under @ yields + _TINY
    values = top @ yields / whole

    def pull_back(response: Array, jacobian: Array) -> None:
        to_yields((response / whole) @ top - (response * values / whole) @ under, jacobian)

    return values, pull_back


def counted(setup: Setup, x: Array) -> Expected:
    """The sum of the states that each row counts."""
    if len(x) > _BATCH and x.ndim > 1:  # every state of many draws would fill the memory
        parts = [counted(setup, x[i : i + _BATCH]) for i in range(0, len(x), _BATCH)]
        return np.vstack([values for values, _ in parts]), parts[0][1]
    yields, to_yields = _yields(setup, x)
    return yields @ setup.weights.T, lambda response, jacobian: to_yields(
        response @ setup.weights, jacobian
    )


def _yields(setup: Setup, x: Array) -> Expected:
    # Only a set that tells states apart can err in their ratio.
    laws = _OWN_LAWS + ("log spin",) * setup.names_states
    fission, own = setup.fission, {law: setup.effect(law) for law in laws}
    after = setup.stage == POST_NEUTRON and "mass" in setup.kind.axes
    return (fission.products if after else fission.fragments)(x, own)


def _by_element(setup: Setup) -> Effect:
    assert setup.charges is not None
    reference = Reference.flat(_ELEMENTS, setup.reference.nucleus, setup.fission.energy_mev)
    places, columns = setup.layout.effect(setup.method, "log Y by Z", reference)
    return Effect(places, columns[setup.charges.astype(int).clip(0, len(_ELEMENTS) - 1)])
