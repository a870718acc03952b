"""Prompt neutrons, by mass and in all."""

from fymdn.checks import Array
from fymdn.evaluation.experiments.forward import Expected, repeated, scaled
from fymdn.evaluation.experiments.setup import Setup


def of_a_fission(setup: Setup, x: Array) -> Expected:
    rows = repeated(len(setup.masses), *setup.fission.nubar(x))
    return scaled(setup.constant("log scale"), x, *rows)


def of_a_fragment(setup: Setup, x: Array) -> Expected:
    return _counted(setup, x, setup.at())


def of_a_pair(setup: Setup, x: Array) -> Expected:
    return _counted(setup, x, setup.at() + setup.at(2 * setup.reference.centre - setup.masses))


def _counted(setup: Setup, x: Array, at: Array) -> Expected:
    """The neutrons seen at a mass are those of all the fragments that the detector puts there."""
    (yields, to_yields), (each, to_each) = setup.fission.yields(x), setup.fission.neutrons(x)
    (counts, _), (emitted, transpose) = (
        setup.response.blurred(curve, x) for curve in (yields, yields * each)
    )
    # The floor keeps the ratio finite where no fragment is.
    effect, counts = setup.effect("neutrons"), counts + 1e-9
    mean = emitted / counts

    def pull_back(response: Array, jacobian: Array) -> None:
        effect.pull_back(response @ at, jacobian)
        to_emitted, to_counts = (
            transpose(response @ at * part / counts, jacobian) for part in (1, -mean)
        )
        to_each(to_emitted * yields, jacobian)
        to_yields(to_emitted * each + to_counts, jacobian)

    return scaled(setup.constant("log scale"), x, (mean + effect(x)) @ at.T, pull_back)
