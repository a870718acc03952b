import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

import fymdn
from fymdn import export
from fymdn.cli import main

U = "U-235(n,f)"


def as_cgmf_computes(line, masses, energy):
    """CGMF's rule, in which the symmetric width takes mode 1's slope."""
    zaid, *p = map(float, line.partition("#")[0].split())
    compound, total, left = abs(zaid) % 1000, 0, 2
    for w_a, w_b, mu_a, mu_b, s_a, s_b in (p[:6], p[6:12]):
        weight = 1 / (1 + np.exp((energy - w_a) / w_b))
        mode = norm(mu_a + mu_b * energy, s_a + s_b * energy)
        total, left = (
            total + weight * (mode.pdf(masses) + mode.pdf(compound - masses)),
            left - 2 * weight,
        )
    return total + max(left, 0) * norm(compound / 2, p[12] + p[5] * energy).pdf(masses)


@pytest.mark.parametrize(("reaction", "energy", "zaid"), [(U, 4, 92236), ("Cf-252(sf)", 0, -98252)])
def test_the_cgmf_line_gives_the_evaluated_curve(tmp_path, reaction, energy, zaid):
    line = export.write_yamodel(fymdn.shipped(), reaction, tmp_path)
    y = fymdn.predict(reaction, energy)
    curve = as_cgmf_computes(line.text, y.masses, energy)
    assert int(line.text.split()[0]) == zaid
    assert curve.sum() == pytest.approx(2, abs=1e-6)
    assert np.abs(curve - y.mean).max() <= 1.05 * line.worst_residual
    published = fymdn.model_yields(reaction, y.masses, energy)
    assert np.abs(curve - y.mean).sum() < np.abs(published - y.mean).sum()
    documented = fymdn.model_yields(
        reaction, y.masses, energy, yamodel=next(tmp_path.glob("*.dat"))
    )
    np.testing.assert_allclose(documented, curve, rtol=1e-9, atol=1e-20)


def test_predict_prints_and_writes_the_curve(tmp_path, capsys):
    y = fymdn.predict(U, 2.44)
    assert main(["predict", "235U(n,f)", "--energy-mev", "2.44"]) == 0
    assert f"140,{y.at(140).mean[0]:.6g}" in capsys.readouterr().out
    assert main(["predict", U, "--energy-mev", "2.44", "--out", str(tmp_path)]) == 0
    tables = {
        k: pd.read_csv(tmp_path / f"U-235_nf_2.44MeV_{k}.csv")
        for k in ("yields", "covariance", "samples")
    }
    np.testing.assert_allclose(tables["yields"]["yield"], y.mean, atol=1e-15)
    np.testing.assert_allclose(tables["covariance"].iloc[:, 1:], y.covariance, atol=1e-15)
    np.testing.assert_allclose(tables["samples"].iloc[:, 1:].sum(axis=1), 2)
    assert all("true curve" in table.head(1).to_csv() for table in tables.values())
    assert main(["predict", U]) == 1
    assert "energy_mev is missing" in capsys.readouterr().err


def test_two_files_of_one_name_stay_two_sets(tmp_path):
    from fymdn.readers import read_files

    for folder, value in (("a", 6), ("b", 5)):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "run.csv").write_text(f"A,Y (%)\n140,{value}\n")
    assert (
        read_files(sorted(tmp_path.glob("*/*.csv")), reaction="Cf-252(sf)")["dataset"].nunique()
        == 2
    )
