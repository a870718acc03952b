import numpy as np
import pytest

import fymdn
from fymdn import catalogue
from fymdn.evaluation.refit import refit

U, CF, CM = "U-235(n,f)", "Cf-252(sf)", "Cm-247(n,f)"


@pytest.fixture(scope="module")
def fresh(entries):
    return refit(catalogue.screened_whole().table, judged=False)


@pytest.mark.full
@pytest.mark.parametrize("case", [(CF, None), (U, 3), ("U-238(n,f)", 14), (CM, 1)])
def test_the_shipped_masses_are_what_a_refit_gives(fresh, case):
    new, shipped = fresh.predict(*case), fymdn.predict(*case)
    assert np.abs(new.mean - shipped.mean).sum() < 0.25 * shipped.std.sum()
    assert new.std.sum() == pytest.approx(shipped.std.sum(), rel=0.1)


@pytest.mark.full
@pytest.mark.parametrize("case", [(CF, None), (U, 14.0), (CM, 1.0)])
def test_the_shipped_fragments_are_what_a_refit_gives_with_its_systematics(entries, again, case):
    assert (
        len(again.sets)
        == len(fymdn.shipped().sets)
        > len(catalogue.screened().table.groupby("dataset"))
    )
    new, old = again.fragments(*case), fymdn.fragments(*case)
    np.testing.assert_allclose(new.tke_mean, old.tke_mean, atol=0.02)
    np.testing.assert_allclose(new.charge_yields, old.charge_yields, atol=1e-4)


@pytest.fixture(scope="module")
def again(entries):
    """The networks train differently on each CPU, so a close comparison takes the shipped ones."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            "fymdn.evaluation.nature.train_systematics.fit_systematics",
            lambda *_: fymdn.shipped().posterior.model.systematics,
        )
        return refit(catalogue.screened_whole().table, judged=False)


def test_a_refit_of_masses_alone_has_no_fragments(entries):
    assert not refit(fymdn.measurements("Cm-246(sf)")).has_fragments
