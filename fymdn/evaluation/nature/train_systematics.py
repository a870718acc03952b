"""Training the ensemble of systematics on every reaction's measurements."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from fymdn.checks import Array
from fymdn.evaluation.nature import systematics
from fymdn.evaluation.nature.bases import PEAK
from fymdn.evaluation.nature.folding import folded
from fymdn.evaluation.nature.systematics import INPUTS, MEMBERS, Systematics
from fymdn.mdn import interrupts
from fymdn.physics.chances import Chances
from fymdn.quantities import DETECTOR, PEAK_HEAVY, PEAK_LIGHT
from fymdn.reactions import Reaction
from fymdn.table import CURVE

with interrupts.deferred():
    import torch

LEFT_OUT = 5  # each member is blind to one reaction in this many
NODES = 8
STEPS = 300
BATCHES = 3  # a step sees one of so many parts of the cases
# The centre and the usual range of each of systematics.OUTPUTS.
TYPICAL = np.array([-5.0, -1.2, 0.0, -2.5, *np.log([9.0, 2.9, 4.8, 5.3]), 134.8, 140.5, 146.0])
VARIATION = np.array([2.0, 0.8, 0.2, 0.8, 0.07, 0.1, 0.1, 0.1, 0.6, 1.2, 1.5])
# Standard deviations of the prior on the weights.
PRIOR_SD = {"bias": 1.5, "direct": 0.7, "inner": 0.8, "inner_bias": 0.8, "outer": 0.8}
# Of a detector experiment: its shift in u, log resolution variance, and log background.
TERM_SD, BACKGROUND = (0.3, 0.5, 1.5), 5e-5
MEAN_MASS_SD = 0.3
# A case is worth this many independent points, each good to POINT_SD on the peak.
POINTS_WORTH, POINT_SD = 10, 0.04
# Y to this power scatters about equally in peak, valley and tail: for detectors, and for products.
POWERS = (0.5, 0.2)
_CELL_U = 1.5
_DISTANCES = np.arange(0.5, 54, _CELL_U)


def fit_systematics(table: pd.DataFrame, seed: int) -> Systematics:
    rng = np.random.default_rng(seed)
    cases = _cases(table)
    reactions = sorted(set(cases["reaction"]))
    # Each round of members shares the reactions out, so all are left out equally often.
    rounds = [rng.permutation(len(reactions)) % LEFT_OUT for _ in range(MEMBERS // LEFT_OUT)]
    hidden = np.concatenate([groups == np.arange(LEFT_OUT)[:, None] for groups in rounds])
    blind = {name: np.flatnonzero(hidden[:, i]).tolist() for i, name in enumerate(reactions)}
    seen = ~hidden[:, [reactions.index(name) for name in cases["reaction"]]]
    cases = cases.assign(
        worth=list(seen.T * cases["worth"].to_numpy()[:, None]),
        experiment=pd.factorize(cases["experiment"])[0],
    )

    size, count = len(INPUTS), len(TYPICAL)
    shapes = {
        "bias": (1, count),
        "direct": (size, count),
        "inner": (size, NODES),
        "inner_bias": (1, NODES),
        "outer": (NODES, count),
    }
    # Each member's hidden nodes are held near its own draw, so members part where data are few.
    anchors = {
        k: _tensor(rng.normal(0, PRIOR_SD[k] * ("inner" in k), (MEMBERS, *shape)))
        for k, shape in shapes.items()
    }
    weights = {k: v.clone().requires_grad_() for k, v in anchors.items()}
    terms = torch.zeros(len(TERM_SD), MEMBERS, cases["experiment"].max() + 1, requires_grad=True)
    batches = [_Batch(cases[first::BATCHES]) for first in range(min(BATCHES, len(cases)))]

    with interrupts.deferred():  # the first optimiser imports more of torch
        optimiser = torch.optim.Adam([*weights.values(), terms], betas=(0.9, 0.95))
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, 0.08, total_steps=STEPS, pct_start=0.1, cycle_momentum=False
    )
    with torch.enable_grad():
        for step in range(STEPS):
            optimiser.zero_grad()
            prior = sum(((weights[k] - anchors[k]) / PRIOR_SD[k]).square().sum() for k in weights)
            misfit = batches[step % len(batches)].misfit(weights, terms)
            (len(batches) * misfit + (prior + terms.square().sum()) / 2).backward()
            optimiser.step()
            schedule.step()
    fitted = {k: v.detach().double().numpy() for k, v in weights.items()}
    return Systematics(fitted, tuple(INPUTS), TYPICAL, VARIATION, blind)


class _Batch:
    """Some cases, each a sum over its chances. A chance is folded about its own centre."""

    def __init__(self, cases: pd.DataFrame) -> None:
        self.case = {k: _tensor(cases[k]) for k in cases if k not in ("reaction", "chances")}
        chances = [(i, chance) for i, own in enumerate(cases["chances"]) for chance in own]
        self.of = torch.tensor([i for i, _ in chances])
        self.inputs = _tensor(systematics.features(chance) for _, chance in chances)
        self.centre = _tensor(chance.mass / 2 for _, chance in chances)
        self.shares = torch.zeros(len(cases), len(chances))
        self.shares[self.of, range(len(chances))] = _tensor(chance.share for _, chance in chances)

    def misfit(self, weights: dict[str, torch.Tensor], terms: torch.Tensor) -> torch.Tensor:
        case, of = self.case, self.of
        raw = systematics.outputs(weights, self.inputs, torch)
        modes = _tensor(TYPICAL) + _tensor(VARIATION) * raw
        own = _tensor(TERM_SD)[:, None, None] * terms[..., case["experiment"].long()]
        shift, blur, background = own * case["detector"]
        blur = (case["blur"] * blur.exp())[:, of, None]
        curves = systematics.density(
            modes, self.centre - shift[:, of], case["distance"][of], blur, torch
        )
        curve = self.shares @ curves + (BACKGROUND * background.exp() * case["detector"])[..., None]
        present, measured = case["present"], case["measured"]
        scale = (present * measured).sum(-1) / (present * curve).sum(-1).clamp(min=1e-9)
        curve = curve * (1 + case["relative"] * (scale - 1))[..., None]
        power = torch.where(case["detector"] > 0, *POWERS)[:, None]
        fitted, wanted = ((power * (y / PEAK + 1e-8).log()).exp() for y in (curve, measured))
        pulls = (fitted - wanted) / (power * POINT_SD)
        misfit = POINTS_WORTH * (present * _student(pulls)).sum(-1) / len(_DISTANCES)

        share = modes[..., :4].softmax(-1)
        # The mean of half a Gaussian lies 0.8 standard deviations out.
        mean = (share[..., 1:] * (modes[..., 8:] - self.centre[:, None])).sum(-1)
        mean = (mean + share[..., 0] * 0.8 * modes[..., 4].exp()) @ self.shares.T
        misfit = misfit + (case["mean"] > 0) * _student(
            (mean + shift - case["mean"]) / MEAN_MASS_SD
        )
        return (case["worth"].T * misfit).sum()


def _tensor(values: Any) -> torch.Tensor:
    return torch.tensor(np.array(list(values)), dtype=torch.float32)


def _student(pull: torch.Tensor) -> torch.Tensor:
    """Minus the log of Student's t with 4 degrees of freedom."""
    return 2.5 * torch.log1p(pull.square() / 4)


def _cases(table: pd.DataFrame) -> pd.DataFrame:
    """A detector experiment's data, or all products, for a reaction and band of energy."""
    rows = folded(table[~table["quantity"].isin([PEAK_HEAVY, PEAK_LIGHT])])
    keys = ["experiment", "reaction", "stage"]
    has_curve = rows.groupby(keys)["is_yield"].transform("any")
    detector = rows["instrument"] == DETECTOR
    # Products come a few to an experiment, so they are pooled, which needs their scale.
    useful = (rows["is_yield"] | ~has_curve) & (
        detector | (rows["scale"] == "absolute") & rows["is_yield"]
    )
    rows = rows.assign(
        source=rows["experiment"],
        experiment=rows["experiment"].where(detector, ""),
        band=(2 * np.sqrt(rows["energy_mev"])).round(),
    )[useful]
    cases = []
    for (experiment, name, *_), own in rows.groupby([*keys, "band"]):
        reaction = replace(Reaction.parse(name), isomer=False)
        distance, is_curve = own["distance"].to_numpy(), own["is_yield"].iloc[0]
        where, measured, present = _coarse(
            distance, own["yield"].fillna(0).to_numpy(), bool(experiment)
        )
        cases.append(
            {
                "experiment": experiment,
                "reaction": str(reaction),
                "chances": Chances()(reaction, own.drop_duplicates(CURVE)["energy_mev"].mean()),
                "detector": bool(experiment),
                "blur": own["blur"].mean(),
                "distance": where,
                "measured": measured,
                "present": present * is_curve,
                "relative": (own["scale"] == "relative").any(),
                "mean": 0.0 if is_curve else distance.mean(),
                "worth": min(own["source"].nunique(), 9) ** 0.5,
            }
        )
    frame = pd.DataFrame(cases)
    # More curves from one experiment, or more experiments on one nucleus, add less and less.
    curves = frame.groupby(["experiment", "reaction"])["blur"].transform("size")
    experiments = frame.groupby(["reaction", "detector"])["experiment"].transform("nunique")
    return frame.assign(worth=frame["worth"] * (curves * experiments) ** -0.5)


def _coarse(distance: Array, yields: Array, linear: bool) -> tuple[np.ndarray, ...]:
    """Averages on a coarse grid, of Y or else of log Y, and which cells hold any point."""
    if not linear:
        distance, yields = distance[yields > 0], np.log(yields[yields > 0])
    cell = (distance / _CELL_U).astype(int)
    count, where, total = (
        np.bincount(cell, v, len(_DISTANCES))[: len(_DISTANCES)] for v in (None, distance, yields)
    )
    filled = count.clip(1)
    mean = (total / filled).clip(0) if linear else np.exp(total / filled)
    return np.where(count, where / filled, _DISTANCES), mean, (count > 0) * 1.0
