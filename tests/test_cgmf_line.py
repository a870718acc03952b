import numpy as np
import pytest

import fymdn
from fymdn import export
from fymdn.export.cgmf.lines import CGMF_REACTIONS
from fymdn.physics.compound import excitation_mev
from fymdn.physics.three_gaussian import read_yamodel, three_gaussians
from fymdn.reactions import ELEMENTS, Reaction


@pytest.mark.parametrize("name", ["U-235(n,f)", "U-238(n,f)", "Np-237(n,f)", "Cf-252(sf)"])
def test_the_line_makes_no_fragments_beyond_cgmfs_or_the_evaluations(name, cgmf, tmp_path):
    reaction = Reaction.parse(name)
    export.write_yamodel(fymdn.shipped(), name, tmp_path)
    ours, stock = (
        read_yamodel(path)[reaction] for path in (next(tmp_path.iterdir()), cgmf / "yamodel.dat")
    )
    stock[13] = stock[5]  # as CGMF's code has it
    nucleus, masses = f"{ELEMENTS[reaction.charge]}-{reaction.compound_mass}", np.arange(120.0, 230)
    for energy in [0] if reaction.spontaneous else [0, 4, 10, 20]:
        y = fymdn.predict(nucleus, excitation_mev=excitation_mev(reaction, energy))
        line, theirs = (
            three_gaussians(p, reaction.compound_mass, masses, energy) for p in (ours, stock)
        )
        for least in (1e-6, 1e-8):
            widest = max(masses[theirs > least].max(), y.masses[y.mean > least].max())
            assert masses[line > least].max() <= min(widest, 200)


def test_the_file_says_when_cgmf_cannot_run_the_target(cgmf, tmp_path):
    assert set(CGMF_REACTIONS) == set(map(str, read_yamodel(cgmf / "yamodel.dat")))
    for name, runs in (("Cm-244(sf)", False), ("Pu-240(sf)", True)):
        assert (
            "cannot run" not in export.write_yamodel(fymdn.shipped(), name, tmp_path).text
        ) == runs
