"""The files for CGMF and TALYS, through readers that follow those codes' own.

They follow Yields.cpp of CGMF 1.1 and massdis.f90 of TALYS 2. Neither code is run here.
"""

import re

import numpy as np
import periodictable
import pytest
from scipy.stats import truncnorm

import fymdn
from fymdn import export
from fymdn.cli import main
from fymdn.export.cgmf.tkemodel import read_tkemodel
from fymdn.physics.masses import mass_mev
from fymdn.physics.three_gaussian import read_yamodel, three_gaussians
from fymdn.reactions import Reaction

U = "U-235(n,f)"
SEPARATION_MEV = 6.5455


def as_cgmf(path, zaid, energy, yields):
    """TKE(A) and its width by mass number, for yields by mass number."""
    for line in path.read_text().split("\n")[:-1]:  # it never reads a line that lacks its end
        assert len(line) < 399
        if line[:1] != "#" and len(line.split()) == 27 and int(line.split()[0]) == zaid:
            a, bend, b, d, *rest = map(float, line.split()[1:])
    mean = a + b * energy if energy <= bend else a + (b - d) * bend + d * energy
    compound, curves = abs(zaid) % 1000, [np.full(300, 140.0), np.full(300, 7.0)]
    for curve, (centre, last, *terms) in zip(curves, (rest[:11], rest[11:]), strict=True):
        for mass in range((compound + 1) // 2, int(last) + 1):
            value = sum(term * (mass - centre) ** power for power, term in enumerate(terms))
            curve[mass] = curve[compound - mass] = value
    return curves[0] * mean * yields.sum() / (curves[0] @ yields), curves[1]


def as_talys(folder, compound, excitation):
    """The rows that it would take at an excitation within the listed ones, interpolated."""
    listed = [float(line) for line in (folder / f"{folder.name}_user.E").read_text().splitlines()]
    assert listed == sorted(set(listed))
    below = max(np.searchsorted(listed, excitation) - 1, 0)
    ends, tables = listed[below : below + 2], []
    for energy in ends:
        lines = (folder / f"{folder.name}_{energy:8.2e}MeV_user.ff").read_text().splitlines()
        count = int(lines[3][13:19])
        assert count == len(lines) - 5 <= 2000
        rows = [line.split() for line in lines[5:]]
        tables.append({tuple(map(int, row[:4])): np.array(row[4:11], float) for row in rows})
        assert len(tables[-1]) == count
    part = (excitation - ends[0]) / (ends[-1] - ends[0]) if len(ends) > 1 else 0
    return np.array(
        [
            [*key, *(tables[0].get(key, row) + part * (row - tables[0].get(key, row)))]
            for key, row in tables[-1].items()
            if key[1] + key[3] == compound
        ]
    )


def evaporated(charge, mass, energy, rng):
    """Neutrons by Weisskopf's spectrum, while over 1 MeV is left to outrun the γ rays."""
    count = np.zeros(len(mass), int)
    for _ in range(10):
        left = energy - (mass_mev(charge, mass - count - 1) - mass_mev(charge, mass - count))
        left -= periodictable.constants.neutron_mass * 931.49410
        emits = left > 1
        kinetic = rng.gamma(2, np.sqrt(left.clip(1e-9) / (mass / 8)) * 0.8).clip(0, left)
        energy, count = np.where(emits, left - kinetic, 0), count + emits
    return count


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    out = tmp_path_factory.mktemp("results")
    assert main(["predict", U, "--energy-mev", "2", "--out", str(out)]) == 0
    return out


@pytest.mark.parametrize("energy", [0.0, 3.0])
def test_cgmf_would_get_the_tke_back(folder, energy):
    f = fymdn.fragments(U, energy)
    yields = np.bincount(f.masses, f.mass_yields, 300)
    mean, width = as_cgmf(path := folder / "U-235_nf_tkemodel.dat", 92236, energy, yields)
    shift, factor = re.search(
        r"moved by (\S+) MeV and widths times ([\d.]+)", path.read_text()
    ).groups()
    mean, width = mean - float(shift), width / float(factor)
    assert mean @ yields / 2 == pytest.approx(f.average_tke.value, abs=0.2)
    peaks, made = f.mass_yields > 1e-2, f.mass_yields > 1e-5
    assert np.abs(mean[f.masses] - f.tke_mean)[peaks].mean() < 0.7
    assert np.abs(width[f.masses] - f.tke_width)[peaks].mean() < 0.7
    assert np.abs(mean[f.masses] - f.tke_mean)[made].max() < 10
    assert width.min() > 4


def test_the_stated_residual_is_the_lines(tmp_path):
    line = export.write_tkemodel(fymdn.shipped(), "Cf-252(sf)", tmp_path)
    f = fymdn.fragments("Cf-252(sf)")
    yields = np.bincount(f.masses, f.mass_yields, 300)
    mean, _ = as_cgmf(tmp_path / "Cf-252_sf_tkemodel.dat", -98252, 0, yields)
    misses = np.abs(mean[f.masses] - f.tke_mean - line.shift_mev)[f.mass_yields > 1e-2]
    assert (line.mean_residual, line.worst_residual) == pytest.approx((misses.mean(), misses.max()))
    assert f"mean |dTKE| {misses.mean():.2f}" in line.text


@pytest.mark.parametrize(
    ("reaction", "level"), [(U, 171.35), ("Pu-239(n,f)", 178.55), ("Cf-252(sf)", 185.48)]
)
def test_the_line_has_the_level_at_which_cgmf_emits_the_measured_neutrons(
    tmp_path, reaction, level
):
    export.write_tkemodel(fymdn.shipped(), reaction, tmp_path)
    (line,) = read_tkemodel(next(tmp_path.iterdir())).values()
    assert line.mean(0) == pytest.approx(level, abs=0.3)


def test_cgmfs_valley_is_within_a_factor_of_2_below_second_chance(folder):
    path = folder / "U-235_nf_yamodel.dat"
    (line,), valley = read_yamodel(path).values(), np.arange(116, 121)
    for energy in (0, 0.5, 1, 2, 3, 4, 5.5):
        ours = fymdn.predict("U-236", masses=valley, excitation_mev=SEPARATION_MEV + energy)
        assert 0.5 < three_gaussians(line, 236, valley, energy).sum() / ours.mean.sum() < 2
    assert re.search(r"valley within x1\.\d to 5.5 MeV", path.read_text())


def test_cgmfs_own_lines_are_read_as_it_reads_them(cgmf):
    lines, f = read_tkemodel(cgmf / "tkemodel.dat"), fymdn.fragments(U, 2.0)
    expected = as_cgmf(cgmf / "tkemodel.dat", 92236, 2.0, np.bincount(f.masses, f.mass_yields, 300))
    found = lines[Reaction.parse(U)].curves(f.masses, f.mass_yields, 2.0)
    np.testing.assert_allclose(found, np.array(expected)[:, f.masses])


def test_talys_would_get_the_fragments_back_between_two_files(folder):
    rows = as_talys(folder / "U-235_nf_talys" / "U236", 236, SEPARATION_MEV + 3)
    zl, al, zh, ah, y, tke, txe, el, wl, eh, wh = rows.T
    f = fymdn.fragments(U, 3.0)
    assert y.sum() == pytest.approx(1, abs=1e-4)
    assert set(zl + zh) == {92}
    by_mass = np.bincount(np.r_[al, ah].astype(int), np.r_[y, y], 300)[f.masses]
    np.testing.assert_allclose(by_mass, f.mass_yields, atol=1e-3)
    assert y @ tke == pytest.approx(f.average_tke.value, abs=0.1)
    # It cuts each Gaussian at zero, and renormalises it.
    (el, eh), variances = truncnorm.stats(-np.array([el / wl, eh / wh]), np.inf, [el, eh], [wl, wh])
    assert y @ np.abs(el + eh - txe) < 0.03
    total = np.sqrt(y @ (variances.sum(0) + (tke - y @ tke) ** 2))
    assert total == pytest.approx(f.events(200_000)["tke_mev"].std(), abs=0.15)
    assert rows[:, 4:].min() > 0


@pytest.mark.parametrize(("reaction", "excitation"), [(U, 6.55), ("Cf-252(sf)", 0.0)])
def test_the_shared_excitation_evaporates_the_evaluated_neutrons(tmp_path, reaction, excitation):
    compound, rng = Reaction.parse(reaction).compound_mass, np.random.default_rng(0)
    rows = as_talys(export.write_talys(fymdn.shipped(), reaction, tmp_path), compound, excitation)
    drawn = rows[rng.choice(len(rows), 200_000, p=rows[:, 4] / rows[:, 4].sum())]
    charge, mass, mean, width = np.vstack([drawn[:, [0, 1, 7, 8]], drawn[:, [2, 3, 9, 10]]]).T
    energy = truncnorm.rvs(-mean / width, np.inf, mean, width, random_state=rng)
    counts = evaporated(charge.astype(int), mass.astype(int), energy, rng)
    y = fymdn.predict(reaction, 0.0)
    peaks = y.masses[y.mean > 1e-2]
    found = np.array([counts[mass == own].mean() for own in peaks])
    misses = np.abs(found - y.at(peaks).neutrons["neutrons"])
    assert misses.mean() < 0.15
    assert 2 * counts.mean() == pytest.approx(y.nubar.value, rel=0.08)
