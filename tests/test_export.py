import nbformat
import numpy as np
import pandas as pd
import pytest
from made_up_exfor import entry
from scipy.stats import norm

import fymdn
from fymdn import export
from fymdn.cli import main
from fymdn.evaluation import shipped_evaluation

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
    line = export.write_yamodel(shipped_evaluation(), reaction, tmp_path)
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
    np.testing.assert_allclose(documented, curve, rtol=1e-9)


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


def test_evaluate_leaves_a_report_in_which_names_stay_text(tmp_path):
    name, masses = '=1+1 <script>alert("$x^$")</script>', np.arange(118, 158)
    mine = pd.DataFrame(
        {"dataset": name, "A": masses, "Y (%)": 100 * fymdn.model_yields(U, masses, 0.5)}
    )
    mine.to_csv(table := tmp_path / "my data.csv", index=False)
    (exfor := tmp_path / "entry.x4").write_text(entry())
    out = tmp_path / "out"
    assert (
        main(
            [
                "evaluate",
                str(table),
                str(exfor),
                "--reaction",
                U,
                "--energy-mev",
                "0.5",
                "--out",
                str(out),
            ]
        )
        == 0
    )

    page = (out / "report.html").read_text(encoding="utf-8")
    assert "<script>alert" not in page
    assert "&lt;script&gt;alert" in page
    assert 'src="http' not in page
    assert "peak-to-valley ratio" in page
    assert list(pd.read_csv(out / "experiments.csv")["experiment"]) == [f"'{name}", "99999"]
    written = pd.read_csv(out / "U-235_nf_0.5MeV_yields.csv")["yield"]
    np.testing.assert_allclose(
        fymdn.load(out / "model.npz").predict(U, 0.5).mean, written, atol=1e-12
    )
    assert not np.allclose(written, fymdn.predict(U, 0.5).mean, atol=1e-6)
    assert nbformat.read(out / "report.ipynb", 4).metadata.papermill.exception is None


def test_evaluate_reports_on_a_mean_mass_alone(tmp_path):
    (path := tmp_path / "mean.csv").write_text("quantity,mass,err\nmean_heavy_mass,140.1,0.3\n")
    assert (
        main(["evaluate", str(path), "--reaction", "Am-241(nth,f)", "--out", str(tmp_path / "out")])
        == 0
    )
    assert pd.read_csv(next(tmp_path.glob("out/*_yields.csv")))["yield"].sum() == pytest.approx(2)


def test_evaluate_stops_before_it_could_lose_or_misread_a_file(tmp_path, capsys):
    (path := tmp_path / "my_yields.csv").write_text("A,Y (%)\n140,6\n")
    assert main(["evaluate", str(path), "--out", str(tmp_path / "out")]) == 1
    assert "reaction is missing" in capsys.readouterr().err
    assert main(["evaluate", str(path), "--reaction", "Cf-252(sf)", "--out", str(tmp_path)]) == 1
    assert "could overwrite" in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == [path]


def test_two_files_of_one_name_stay_two_sets(tmp_path):
    from fymdn.readers import read_files

    for folder, value in (("a", 6), ("b", 5)):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "run.csv").write_text(f"A,Y (%)\n140,{value}\n")
    assert (
        read_files(sorted(tmp_path.glob("*/*.csv")), reaction="Cf-252(sf)")["dataset"].nunique()
        == 2
    )
