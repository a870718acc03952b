"""Tables that are resolved in kinetic energy or in charge."""

import numpy as np
import pandas as pd
import pytest
from made_up_tables import CF, A, Y, assert_is_the_curve, reader, rows

import fymdn

SHARES = {170: 0.1, 180: 0.4, 190: 0.3, 200: 0.2}


@pytest.fixture
def read(tmp_path):
    return reader(tmp_path)


def grid(form, gap=""):
    return "".join(
        "".join(form.format(a=a, tke=tke, y=y * s, one=tke / 2) + "\n" for tke, s in SHARES.items())
        + gap
        for a, y in zip(A, Y, strict=True)
    )


def by_charge(form):
    return "".join(
        form.format(
            z=a * 98 // 252 + k, zl=98 - a * 98 // 252 - k, a=a, al=252 - a, y=y * s, e=y * e
        )
        + "\n"
        for a, y in zip(A, Y, strict=True)
        for k, s, e in ((0, 0.7, 0.016), (1, 0.3, 0.012))
    )


JOINT = {
    "bare": grid("{a} {tke} {y}"),
    "bare with gaps": grid("{a} {tke} {y}", "\n"),
    "gnuplot": "# A TKE Y(A,TKE)\n" + grid("{a} {tke} {y}", "\n"),
    "other order": "TKE (MeV),Mass,Yield\n" + grid("{tke},{a},{y}"),
    "by energy": "A TKE Y\n"
    + "".join(
        "".join(f"{a} {tke} {y * s}\n" for a, y in zip(A, Y, strict=True)) + "\n"
        for tke, s in SHARES.items()
    ),
}


@pytest.mark.parametrize("text", JOINT.values(), ids=JOINT)
def test_a_joint_table_is_summed_or_read_whole(read, tmp_path, text):
    assert_is_the_curve(read(text), np.nan)
    counts = fymdn.read_counts(tmp_path / "mine.csv", reaction=CF, events=1e5)
    assert list(counts) == ["dataset", "reaction", "energy_mev", "mass", "tke_mev", "counts"]
    expected = 1e5 * np.outer(Y / Y.sum(), list(SHARES.values()))
    cells = counts.pivot(index="mass", columns="tke_mev", values="counts")
    pd.testing.assert_frame_equal(
        cells, pd.DataFrame(expected, 1.0 * A, np.array(list(SHARES), float)), check_names=False
    )


def test_a_joint_table_per_mev_is_relative(read):
    text = "A,TKE,Y (%)\n" + grid("{a},{tke},{y:.6f}e-1")
    assert set(read(text)["scale"]) == {"relative"}


def test_mean_energies_of_two_runs_are_not_summed(read):
    with pytest.raises(ValueError, match="more than once"):
        read("A Y(%) TKE\n" + rows("{a} {y} 180") + rows("{a} {y} 181"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("A TKE Y\n" + grid("{a} {one} {y}"), "one fragment"),
        ("A_post TKE Y\n" + grid("{a} {tke} {y}"), "post-neutron"),
        ("A TKE Y\n" + rows("{a} {tke} {y}"), "one TKE for each mass"),
        ("A TKE Y\n" + 2 * grid("{a} {tke} {y}"), "repeats cells"),
        ("A TKE Y\n" + grid("{a} {tke} -{y}"), "line 2.*negative"),
        (rows("{a} {y} {e}"), "no table of A, TKE"),
    ],
    ids=range(6),
)
def test_what_is_no_joint_table(tmp_path, text, message):
    (path := tmp_path / "joint.dat").write_text(text)
    with pytest.raises(ValueError, match=message):
        fymdn.read_counts(path, reaction=CF)


@pytest.mark.parametrize(
    ("above", "form", "stage"),
    [
        ("", "{z} {a} {y} {e}", "pre-neutron"),
        ("", "{a} {z} {y} {e}", "pre-neutron"),
        ("Z A Y(Z,A) dY", "{z} {a} {y} {e}", "pre-neutron"),
        ("# Zl Al Zh Ah Yield dY TKE[MeV]", "{zl} {al} {z} {a} {y} {e} 180", "pre-neutron"),
        ("# independent yields\nZ A Y dY", "{z} {a} {y} {e}", "post-neutron"),
        ("Z A Y_post dY", "{z} {a} {y} {e}", "post-neutron"),
    ],
)
def test_charges_are_summed(read, above, form, stage):
    table = read(f"{above}\n{by_charge(form)}")
    assert_is_the_curve(table, stage=stage)
    assert "charge" not in table


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Z,A,Y_post (%)\n55,140,5.7\n56,140,6.2\n", "'cumulative yield'.*'independent_yield'"),
        ("Z,A,Y (%)\n53,140,0.2\n54,140,3.6\n", "single nuclides"),
        ("A,Independent yield (%)\n140,3.6\n141,3.1\n", "single nuclides"),
        ("Z,A,Y (%)\n54,140,3\n55,140,2\n55,140,2\n", "line 4.*repeats a cell"),
    ],
)
def test_nuclides_that_may_not_add_up_to_their_mass(read, text, message):
    with pytest.raises(ValueError, match=message):
        read(text)
