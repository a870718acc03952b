"""The report. One test runs the command; the others call its sections, which is much quicker."""

import re
from dataclasses import replace

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from made_up_exfor import entry

import fymdn
from fymdn import catalogue, digits, export, plots, quantities, references
from fymdn.cli import main
from fymdn.evaluation import sources
from fymdn.evaluation.evaluate import resolved
from fymdn.resources import beside_notebooks

report = beside_notebooks("report")
figures, panels = (beside_notebooks(f"report.{name}") for name in ("figures", "panels"))
U, CM, NEW = "U-235(n,f)", "Cm-245(n,f)", "Cm-247(n,f)"
HOSTILE = '=1+1 <script>alert("$x^$")</script>'


@pytest.fixture(autouse=True)
def offline(tmp_path, monkeypatch):
    monkeypatch.delenv("FYMDN_EXFOR_DIR", raising=False)
    monkeypatch.setenv("FYMDN_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(catalogue, "_download", None)


def measured(name, energy=2.0, reaction=CM, stage="pre-neutron"):
    y = fymdn.predict(reaction, energy, np.arange(125, 156), stage=stage).as_measured()
    columns = {"dataset": name, "reaction": reaction, "energy_mev": energy, "stage": stage}
    return pd.DataFrame(columns | {"mass": y.masses, "yield": y.mean, "uncertainty": y.mean / 50})


def run_on(table, prior="shipped", **options):
    before = resolved(prior)
    return report.Run(table, before, fymdn.evaluate(table, prior=before, **options))


def words(markup):
    page = BeautifulSoup(markup, "html.parser")
    for style in page("style"):
        style.decompose()
    return " ".join(page.get_text().split())


def legend_of(plot):
    return [t.get_text() for t in panels.laid_out("", plot.panels, 2).legends[0].get_texts()]


def test_the_command_leaves_a_page_in_which_names_stay_text(tmp_path, capsys):
    for name, energy in (("my data", 0.5), ("more", 2.0)):
        rows = measured(HOSTILE + name, energy, U)[["dataset", "energy_mev", "mass", "yield"]]
        rows.rename(columns={"yield": "mine"}).to_csv(tmp_path / f"{name}.csv", index=False)
    (tmp_path / "entry.x4").write_text(entry())
    files, out = [str(path) for path in sorted(tmp_path.iterdir())], tmp_path / "out"
    options = ["--reaction", U, "--columns", "mine=Y", "--unit", "fraction"]
    assert main(["evaluate", *files, *options, "--experiment", HOSTILE, f"--out={out}"]) == 0
    assert "more.csv: 1 set" in capsys.readouterr().out

    page = BeautifulSoup((out / "report.html").read_bytes(), "html.parser")
    text = words(str(page.body))
    assert text.startswith(f"Evaluated mass yields of {U}")
    assert not page("script")
    assert all(image["src"].startswith("data:") for image in page("img"))
    for said in (HOSTILE, "adds 3 sets from 2 experiments", "my data.csv", "only the few points"):
        assert said in text
    assert "A.Made-Up, B.Example, Nucl. Phys. A 1, 2 (1997)" in text
    assert str(tmp_path) not in text
    assert set(pd.read_csv(out / "experiments.csv")["experiment"]) == {f"'{HOSTILE}", "99999"}
    listed = {code.get_text() for code in page("code")}
    assert {"U-235_nf_joint_covariance.csv", "U-235_nf_sources.bib"} < listed
    assert listed < {path.name for path in out.iterdir()}
    written = pd.read_csv(out / "U-235_nf_0.5MeV_yields.csv")["yield"]
    saved = fymdn.load(out / "model.npz").predict(U, 0.5).mean
    np.testing.assert_allclose(saved, written, atol=1e-12)
    assert not np.allclose(written, fymdn.predict(U, 0.5).mean, atol=1e-6)


def test_it_says_what_was_joined_repeated_replaced_and_taken_out():
    mine = measured("mine")
    twin = mine.assign(dataset="twin", **{"yield": mine["yield"] * (1 + 0.02 * (-1) ** mine.index)})
    first = run_on(pd.concat([mine, twin], ignore_index=True))
    assert re.search("2 sets from 1 experiment.* fell by", words(report.sections.opening(first)))
    assert "twin: it agrees with mine more closely" in words(report.sections.data(first))

    again = run_on(mine, first.model)
    assert "Nothing was new" in words(report.sections.opening(again))
    assert again.cases[0].before() is None

    valley = mine.assign(**{"yield": mine["yield"] * np.where(mine["mass"] < 127, 2, 1)})
    revised = run_on(valley, first.model)
    assert "mine in place of an earlier version" in words(report.sections.opening(revised))
    assert "mine: a revision of the prior's mine" in words(report.sections.data(revised))

    without = run_on(None, first.model, exclude=["twin"])
    assert "takes twin out of" in words(report.sections.opening(without))
    assert {"mine", "twin, taken out"} <= set(legend_of(next(figures.of_case(without.cases[0]))))


def test_products_and_neutrons_meet_their_own_curves(tmp_path, monkeypatch):
    monkeypatch.setattr(export, "write_yamodel", lambda *_: None)
    products = measured("chains", 2.53e-8, stage="post-neutron")
    neutrons = products.assign(dataset="nu", stage="pre-neutron", quantity="neutrons")
    neutrons["yield"] = fymdn.shipped().expected(neutrons)["expected"]
    run = run_on(pd.concat([products, neutrons.assign(uncertainty=0.1)], ignore_index=True))
    chains, nu, _ = figures.of_case(run.cases[0])
    assert "Von Gunten 1967" in legend_of(chains)
    for plot, rows in ((chains, products), (nu, neutrons)):
        lines = panels.laid_out("", plot.panels[:1], 1).axes[0].lines
        curve = next(line for line in lines if line.get_label().startswith("evaluated"))
        drawn = np.interp(rows["mass"], *curve.get_data())
        np.testing.assert_allclose(drawn, rows["yield"], rtol=0.1)
    report.files.write(run, str(tmp_path), draws=2)
    assert len(list(tmp_path.glob("*_post-neutron_*.csv"))) == 3


def made_up(quantity, factor=1.0, **columns):
    """What the prior expects, times a factor, with 1% errors."""
    own, labels = quantities.QUANTITIES[quantity], {"reaction": NEW, "energy_mev": 2.0}
    axes = {"mass": [134, 140, 144], "charge": [52, 54, 56]}
    labels |= {"dataset": "mine", "quantity": quantity, "stage": own.stage, "yield": 1.0}
    labels |= {"mass": [120.0 if own.column == "mass" else np.nan]}
    labels |= {name: axes[name] for name in own.axes} | columns
    size = max(np.size(value) for value in labels.values())
    table = pd.DataFrame({name: np.resize(value, size) for name, value in labels.items()})
    values = factor * fymdn.shipped().expected(table)["expected"]
    return table.assign(**{"yield": np.nan, own.column: values, "uncertainty": values / 100})


DETAILS = {
    "isomeric_ratio": {
        "mass": [133, 135],
        "charge": [52, 54],
        "isomer": 1,
        "denominator_isomer": 0,
    },
    "yield_ratio": {"denominator_mass": 99},
    "r_value": {
        "denominator_mass": 99,
        "denominator_reaction": U,
        "denominator_energy_mev": 2.53e-8,
    },
    "nubar_ratio": {"denominator_reaction": "Cf-252(sf)"},
    "nubar": {"energy_mev": [1.0, 2.0, 3.0]},
    "element_yield": {"charge": [50, 52, 54, 56, 58]},
}


@pytest.mark.parametrize("quantity", quantities.QUANTITIES)
def test_every_quantity_has_words_a_row_a_figure_and_a_source(quantity):
    run = run_on(table := made_up(quantity, 1.01, **DETAILS.get(quantity, {})))
    (compared,) = report.comparisons.of(case := run.shown[0])
    label, row = quantities.QUANTITIES[quantity].label, compared.telling
    before, after = (own.expected(table)["expected"] for own in (fymdn.shipped(), run.model))
    np.testing.assert_allclose(compared.rows[["before", "after"]].T, [before, after], rtol=1e-6)

    said = words(report.sections.opening(run))
    assert re.search(rf"{re.escape(label)} .* error (fell|rose|did not)", said, re.I)
    cells = words(report.changes.as_measured(case))
    for time in ("before", "after"):
        value = compared.unit[0] * row[[time, f"{time}_error"]]
        assert words(digits.plus_minus(*value)) in cells
    assert {"mine", "before, with 95%"} <= set(legend_of(next(figures.of_case(case))))
    assert f"mine. {label}".lower() in words(report.sections.sources(run)).lower().replace(
        "pre-neutron yields", "y(a)"
    )
    assert not re.search(
        r"[a-z]_[a-z]|\bnan\b", said + cells + words(report.sections.verdicts(run))
    )


def test_one_card_has_a_verdict_for_each_part(tmp_path, monkeypatch):
    monkeypatch.setattr(export, "write_yamodel", lambda *_: None)
    energies = made_up("tke", 0.92, mass=np.arange(125, 156), dataset="energies")
    parts = [measured("masses", reaction=NEW), energies, made_up("nubar", dataset="neutrons")]
    run = run_on(pd.concat(parts, ignore_index=True).assign(experiment="ours"))
    cards = report.sections.verdicts(run)
    assert cards.count('class="verdict') == 1
    for verdict in ("TKE(A) of {}. Discrepant", "Y(A) of {}. Agrees", "number of {}. Agrees"):
        assert verdict.format(NEW) in words(cards)
    said = words(report.sections.opening(run))
    assert re.search("the kinetic energies are discrepant.*; the [^;]*mass yields[^;]* agree", said)
    assert "the mean TKE is" in said
    assert "Cm-247_nf_tkemodel.dat" in words(report.files.write(run, str(tmp_path), draws=2))


def test_nuclides_get_their_pulls_by_name():
    table = made_up("independent_yield", [1, 1.5, 1])
    page = BeautifulSoup(report.changes.as_measured(run_on(table).shown[0]), "html.parser")
    pulls = {
        cell.parent.th.get_text(): float(cell.get_text().replace("−", "-"))
        for cell in page.select("td[data-heading=Pull]")
    }
    assert list(pulls) == ["Te-134", "Xe-140", "Ba-144"]
    assert max(pulls, key=pulls.get) == "Xe-140"


def test_what_was_not_used_is_said_at_the_top():
    table = pd.concat([measured("mine"), made_up("tke", dataset="energies")], ignore_index=True)
    run = run_on(table, None)
    said = words(report.sections.opening(run))
    assert "energies: kinetic energies and charges need a prior" in said
    assert "new data" not in said
    assert "energies" not in words(report.sections.data(run))


def test_a_point_beyond_an_axis_leaves_a_marker():
    rows = pd.DataFrame({"mass": [1, 2, 3], "yield": [-1, 0.5, 9], "uncertainty": 0.1})
    group = panels.Points("", rows, {"color": "k", "marker": "o", "zorder": 1})
    figure = panels.laid_out("", [lambda ax: panels.draw_points(ax, [group], (0, 1))], 1)
    drawn = {
        (x, y, line.get_marker()) for line in figure.axes[0].lines for x, y in line.get_xydata()
    }
    assert drawn == {(1, 0, "v"), (2, 0.5, "o"), (3, 1, "^")}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["mine.csv"], "reaction= is --reaction"),
        (["mine.csv", "--columns", "A,Y=dY"], "or only pairs"),
        (["entry.x4", "--experiment", "x"], "is for tables"),
        (["--stage", "post-neutron"], "--stage describes a table"),
    ],
)
def test_a_mistake_stops_the_command_at_once(tmp_path, monkeypatch, capsys, arguments, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.csv").write_text("A,Y (%)\n140,6\n")
    (tmp_path / "entry.x4").write_text(entry())
    assert main(["evaluate", *arguments, "--out", "out"]) == 1
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_exclude_takes_an_entry_or_an_experiment():
    sets = pd.DataFrame(
        {"dataset": ["22780002", "22780005.1", "a", "b"], "experiment": list("eexx")}
    )
    assert sources.named("exclude", ["22780", "b"], sets) == {"22780002", "22780005.1", "b"}
    assert sources.named("exclude", ["x"], sets) == {"a", "b"}
    with pytest.raises(ValueError, match="'2278', which is no dataset"):
        sources.named("exclude", ["2278"], sets)


@pytest.mark.parametrize(
    ("code", "text"),
    [
        ("J,PR/C,90,064611,2014", "Phys. Rev. C 90, 064611 (1999)"),
        ("(R,FRNC-TH-470,1973)=(T,CHAUVIN,1973)", "Report FRNC-TH-470 (1999)"),
        ("C,73KIEV,3,270,1973", "2. Conf. on Neutron Physics, Kiev 1973, vol. 3, p. 270 (1999)"),
        ("B, my logbook", "B, my logbook"),
    ],
)
def test_a_reference_is_spelt_out(code, text):
    assert references.parse(code, "1999").text == text


def test_bibtex_has_every_source_once_and_keeps_names_as_text(tmp_path):
    y = fymdn.predict(U, 1)
    mine = pd.DataFrame({"dataset": [r"} \input{x} 5%"], "experiment": "mine_1"})
    y = replace(y, sources=pd.concat([y.sources, mine], ignore_index=True))
    text = export.write_bibtex(y, tmp_path).read_text(encoding="utf-8")
    keys = re.findall(r"^@\w+\{(.*),$", text.lower(), re.M)
    assert len(set(keys)) == len(keys) == len(references.listing(y.sources))
    assert all(name in text for name in y.sources["dataset"][:-1])
    assert "author = {Romano, C. and Danon, Y. and" in text
    assert r"\textbraceright{} \textbackslash{}input\textbraceleft{}x\textbraceright{} 5\%" in text


def test_legends_give_author_and_year_and_curves_differ_in_colour():
    table = report.inputs.example().query("mass < 95").replace({"Romano": "mine"})
    table.loc[table["dataset"] == "mine", "author"] = None
    ax = plots.band(fymdn.predict("Cf-252(sf)", masses=[90, 94]), ax=plots.points(table))
    names = {text.get_text() for text in ax.get_legend().get_texts()}
    assert {"Hambsch 1997", "Göök 2014", "mine"} <= names
    assert len({line.get_color() for line in ax.lines}) == 5
    plt.close(ax.figure)
