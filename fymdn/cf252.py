"""The four measured Cf-252(sf) mass distributions that the paper's figures use."""

import numpy as np
import pandas as pd

from fymdn.resources import bundled

# Authors, year and EXFOR's code for the reference.
_SOURCES = {
    "Hambsch": ("F.-J.Hambsch et al.", 1997, "J,NP/A,617,347,1997"),
    "Göök": ("A.Göök et al.", 2014, "J,PR/C,90,064611,2014"),
    "Zeynalov": ("Sh.Zeynalov et al.", 2011, "J,KPS,59,1396,2011"),
    "Romano": ("C.Romano et al.", 2010, "J,PR/C,81,014607,2010"),
}
# Published statistical errors, as c·Y^p with Y in per cent.
_ERRORS = {
    "Hambsch": (0.002912, 0.5),
    "Göök": (0.002842, 0.5),
    "Zeynalov": (0.01, 1.0),
    "Romano": (0.0414, 0.5),
}
# These were published with Y(A) = Y(total − A). Romano's total is one short of 252.
_MIRRORS = {"Zeynalov": 252, "Romano": 251}


def sources() -> pd.DataFrame:
    """The `author`, `year` and `reference` of each `dataset`."""
    rows = [(name, *source) for name, source in _SOURCES.items()]
    return pd.DataFrame(rows, columns=["dataset", "author", "year", "reference"])


def measured_cf252() -> pd.DataFrame:
    """Hambsch, Göök, Zeynalov and Romano at A = 90–162, per fission, as a long-form table.

    `mass` is in u, and `yield` and its statistical `uncertainty` are per fission.
    The paper names the first three. That Romano is its fourth is our inference.

    >>> table = measured_cf252()
    >>> print(round(table.loc[table["mass"] == 108, "yield"].mean(), 4))
    0.0621
    """
    published = pd.read_csv(bundled("data") / "cf252_measured.csv", comment="#")
    masses = np.arange(90, 163)
    sets = []
    for name, (coefficient, power) in _ERRORS.items():
        curve = published[published["dataset"] == name].set_index("mass")["yield_percent"]
        source = np.minimum(masses, _MIRRORS[name] - masses) if name in _MIRRORS else masses
        percent = curve[source].to_numpy()
        columns = {"dataset": name, "reaction": "Cf-252(sf)", "energy_mev": 0.0, "mass": masses}
        values = {"yield": percent / 100, "uncertainty": coefficient * percent**power / 100}
        sets.append(pd.DataFrame(columns | values))
    return pd.concat(sets, ignore_index=True)
