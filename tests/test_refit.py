from dataclasses import replace
from functools import partial

import numpy as np
import pytest

import fymdn
from fymdn import catalogue
from fymdn.evaluation.experiments.setup import Setup
from fymdn.evaluation.inference.iterate import CONVERGED, Stop
from fymdn.evaluation.nature import train_systematics
from fymdn.evaluation.nature.fission import Fission
from fymdn.evaluation.nature.train_systematics import fit_systematics
from fymdn.evaluation.refit import fit as fit_tables
from fymdn.evaluation.refit import refit
from fymdn.quantities import STAGES
from fymdn.reactions import Reaction

CASES = [("Cf-252(sf)", None), ("U-235(n,f)", 3), ("U-238(n,f)", 14), ("Cm-247(n,f)", 1)]


@pytest.fixture(scope="module")
def again(entries):
    """The networks train differently on each CPU, so a close comparison takes the shipped ones."""
    trained = []

    def shipped_systematics(*arguments):
        trained.append(fit_systematics(*arguments))
        return fymdn.shipped().posterior.model.systematics

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(train_systematics, "fit_systematics", shipped_systematics)
        return refit(catalogue.screened_whole().table, judged=False), trained[0]


@pytest.mark.full
@pytest.mark.parametrize("case", CASES)
def test_the_shipped_evaluation_is_what_a_refit_gives(again, case):
    assert len(again[0].sets) == len(fymdn.shipped().sets)
    new, old = (own.fragments(*case) for own in (again[0], fymdn.shipped()))
    assert np.abs(new.mass_yields - old.mass_yields).sum() < 0.1 * old.yields.std.sum()
    assert new.yields.std.sum() == pytest.approx(old.yields.std.sum(), rel=0.1)
    for name, covariance in (
        ("tke_mean", "tke_covariance"),
        ("charge_yields", "charge_covariance"),
    ):
        change = np.abs(getattr(new, name) - getattr(old, name))
        assert (change <= 0.2 * np.sqrt(getattr(old, covariance).diagonal())).all()


@pytest.mark.full
@pytest.mark.parametrize("case", CASES)
def test_the_shipped_systematics_are_what_training_gives(again, case):
    model, reaction = fymdn.shipped().posterior.model, Reaction.parse(case[0])
    new, old = (
        Fission.of(own, reaction, case[1] or 0).yields(np.zeros(model.evaluated.size))[0]
        for own in (replace(model, systematics=again[1]), model)
    )
    assert np.abs(new - old).sum() < 0.25 * fymdn.predict("Cm-247(n,f)", 1).std.sum()


def test_a_refit_of_masses_alone_has_no_fragments(entries):
    assert not refit(fymdn.measurements("Cm-246(sf)")).has_fragments


def test_twice_the_passes_move_no_curve_and_no_band(entries):
    posterior, reaction = fymdn.shipped().posterior, Reaction.parse("Cm-244(sf)")
    table = catalogue.screened_whole().table.query("reaction == 'Cm-244(sf)'")
    fit = partial(fit_tables, posterior.model, {reaction: table}, known=posterior.means)
    fission = Fission.of(posterior.model, reaction, 0.0)

    def curves(stop):
        mean, root = fit({None: posterior.shared.gaussian}, stop=stop).evaluated(reaction)
        setups = [Setup(fission, np.arange(124.0, 160), name) for name in ("tke", "tke_width")]
        setups += [
            Setup(fission, np.arange(84.0, 160), "yield", stage, "separator") for stage in STAGES
        ]
        lines = [own.linearise(own.typical(mean)) for own in setups]
        errors = [np.linalg.norm(slopes[:, : len(mean)] @ root, axis=1) for _, slopes in lines]
        return np.concatenate([values for values, _ in lines]), np.concatenate(errors)

    (values, errors), (later, later_errors) = map(
        curves, (CONVERGED, Stop(0, 2 * CONVERGED.passes))
    )
    assert np.abs((later - values) / errors).max() < 0.1
    np.testing.assert_allclose(later_errors, errors, rtol=0.1)
    assert np.abs((curves(Stop(0, 2))[0] - later) / errors).max() > 0.3
