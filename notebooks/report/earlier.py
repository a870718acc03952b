"""The points of the experiments that a prior holds, without ever waiting for the network."""

import hashlib
import os

import pandas as pd

from fymdn import catalogue
from fymdn.evaluation.results.evaluation import Evaluation
from fymdn.evaluation.sources import SKETCH, among, sketched
from fymdn.resources import cache_folder


def points(prior: Evaluation, sets: pd.DataFrame) -> pd.DataFrame:
    """The rows of these sets of the prior. `sketched` marks those of which it has only a few."""
    parts = []
    for source in (lambda: prior.added, _catalogue):
        if len(sets) and len(table := source()):
            parts.append(table[among(table, sets)].assign(sketched=False))
            sets = sets[~among(sets, table)]
    return pd.concat([*parts, sketched(sets).assign(sketched=True)], ignore_index=True).astype(
        dict.fromkeys(["energy_mev", *SKETCH], float)
    )


def _catalogue() -> pd.DataFrame:
    """The screened catalogue if its entries are on this computer, and otherwise nothing."""
    folder = cache_folder() / catalogue.COMMIT[:10]
    try:
        if os.environ.get("FYMDN_EXFOR_DIR") or all(
            hashlib.sha256((folder / f"{entry}.x4").read_bytes()).hexdigest() == checksum
            for entry, checksum in catalogue.registry().items()
        ):
            return catalogue.screened_whole().table
    except (OSError, ValueError):
        pass
    return pd.DataFrame()
