"""One reaction's curve, conditioned on its measurements.

A measured point is the true curve, seen through its experiment's normalisation, background, shift,
resolution and distortion, then through smaller terms of the same kinds for that one curve, plus
noise. Each experiment's terms are integrated out, which leaves its information on the true curve.
"""

from collections.abc import Callable, Iterable, Mapping

import numpy as np
import pandas as pd

from fymdn.checks import Array
from fymdn.evaluation import truth
from fymdn.evaluation.evidence import Evidence, tally
from fymdn.evaluation.observations import observe
from fymdn.evaluation.set_fit import BLUR, SHIFT, SetFit

# The share of the variance of shift and resolution that an apparatus keeps from target to target.
_APPARATUS_SHARE = 0.7
_APPARATUS_TERMS = [SHIFT, BLUR]
_WILD = 5.0  # the inflation of a term that is 4.6 times its usual size


class ExperimentFit:
    """One experiment's sets on one reaction. `terms` are what they have in common."""

    def __init__(self, sets: list[SetFit]) -> None:
        self.sets = sets
        self.groups = np.char.add("experiment ", sets[0].kinds)
        self.terms, self.errors = np.zeros((2, len(self.groups)))
        self.inflation = dict.fromkeys(self.groups.tolist(), 1.0)
        # What its other reactions say of the terms: their centre, and a factor on their size.
        self.expected, self.narrowing = np.zeros(len(self.groups)), np.ones(len(self.groups))

    def summarise(self, coefficients: Array, sizes: Mapping[str, float]) -> None:
        """Set `information` and `pull` on the true curve's coefficients."""
        self.usual = np.array(
            [sizes[group] * self.inflation[group] ** 0.5 for group in self.groups]
        )
        self._scale = self.usual * self.narrowing
        for item in self.sets:
            item.linearise(coefficients, self.terms, sizes)
        self._designs = [
            np.hstack([item.to_truth, item.to_terms * self._scale]) for item in self.sets
        ]
        weighted = np.vstack(
            [item.weight @ own for item, own in zip(self.sets, self._designs, strict=True)]
        )
        target = np.concatenate([item.target - item.to_terms @ self.expected for item in self.sets])
        normal, pull, n = (
            np.vstack(self._designs).T @ weighted,
            target @ weighted,
            len(coefficients),
        )
        self._covariance = np.linalg.inv(normal[n:, n:] + np.eye(len(self._scale)))
        self._gain, self._standard = self._covariance @ normal[n:, :n], self._covariance @ pull[n:]
        self.information = normal[:n, :n] - normal[:n, n:] @ self._gain
        self.pull = pull[:n] - normal[:n, n:] @ self._standard

    def update(self, mean: Array, covariance: Array, evidence: dict[str, Evidence]) -> None:
        """Fit the terms, given the true curve's posterior."""
        standard = self._standard - self._gain @ mean
        cross = -self._gain @ covariance
        own = self._covariance - cross @ self._gain.T
        self.terms, self.errors = (
            self.expected + self._scale * standard,
            self._scale * np.sqrt(own.diagonal()),
        )
        for group, part in tally(evidence, self.groups, standard, 1 - own.diagonal()).items():
            self.inflation[group] = part.student(self.inflation[group])
        # A wild shift is let off still more cheaply, or it would inflate the size it is judged by.
        self.inflation["experiment shift"] *= min(
            1 + (self.inflation["experiment shift"] / _WILD) ** 4, 10
        )
        joint = np.block([[covariance, cross.T], [cross, own]])
        for item, design in zip(self.sets, self._designs, strict=True):
            item.update(
                item.to_truth @ mean + item.to_terms @ self.terms,
                design @ joint @ design.T,
                evidence,
            )

    def unshrunk_terms(self) -> tuple[Array, Array]:
        """The terms and their variances from this reaction's data alone, without their prior."""
        determined = (1 - (self.errors / self._scale) ** 2).clip(1e-6, 1 - 1e-6)
        return self.expected + (self.terms - self.expected) / determined, self._scale**2 * (
            1 / determined - 1
        )


class ReactionFit:
    """Gauss–Newton passes over one reaction. `mean` and `covariance` are the true curve's."""

    def __init__(
        self,
        rows: pd.DataFrame,
        basis_at: Callable[[float], truth.Basis],
        prior: tuple[Array, Array] | None = None,
        heavy_tailed: bool = True,
    ) -> None:
        bases = {energy: basis_at(energy) for energy in rows["energy_mev"].unique()}
        self.groups, self._given_prior = next(iter(bases.values())).groups, prior
        self.mean = np.zeros(len(self.groups)) if prior is None else prior[0]
        # Some nuclei stray much further from the systematics than most, so this is Student-t too.
        self._heavy_tailed, self._inflation = heavy_tailed, 1.0
        self.sets = [SetFit(seen, bases[seen.energy], self.mean) for seen in observe(rows)]
        self.experiments = {
            name: ExperimentFit([item for item in self.sets if item.observed.experiment == name])
            for name in rows["experiment"].unique()
        }

    def improve(self, sizes: Mapping[str, float], evidence: dict[str, Evidence]) -> None:
        """One pass with these sizes. What it learns about them is added to `evidence`."""
        scale = np.array([sizes[group] for group in self.groups])
        departures = np.char.startswith(self.groups, "nucleus")
        scale[departures] *= self._inflation**0.5
        self._prior = self._given_prior or (0 * scale, np.diag(scale))
        for experiment in self.experiments.values():
            experiment.summarise(self.mean, sizes)
        self.mean, self.root = self.posterior()
        covariance = self.root @ self.root.T
        if self._given_prior is None:
            standard, determined = self.mean / scale, 1 - covariance.diagonal() / scale**2
            tally(evidence, self.groups, standard, determined)
            if self._heavy_tailed:
                overall = Evidence((standard[departures] ** 2).sum(), determined[departures].sum())
                # It never shrinks: a familiar shape says nothing about, say, the peak's position.
                self._inflation = max(overall.student(self._inflation), 1.0)
        for experiment in self.experiments.values():
            experiment.update(self.mean, covariance, evidence)

    def posterior(self, without: str | None = None) -> tuple[Array, Array]:
        """The coefficients' mean and a triangular root of their covariance, less one experiment."""
        centre, root = self._prior
        used = [experiment for name, experiment in self.experiments.items() if name != without]
        information = sum((experiment.information for experiment in used), np.zeros_like(root))
        pull = sum((experiment.pull for experiment in used), np.zeros_like(centre))
        standard = np.linalg.inv(np.eye(len(root)) + root.T @ information @ root)
        root = root @ np.linalg.cholesky((standard + standard.T) / 2)
        return centre + root @ (root.T @ (pull - information @ centre)), root


def share_apparatus(fits: Iterable[ReactionFit]) -> None:
    """Tell each reaction what an experiment's other targets show of its shift and resolution."""
    by_name: dict[str, list[ExperimentFit]] = {}
    for fit in fits:
        for name, experiment in fit.experiments.items():
            by_name.setdefault(name, []).append(experiment)
    for parts in (parts for parts in by_name.values() if len(parts) > 1):
        terms, variances = np.array([part.unshrunk_terms() for part in parts]).transpose(1, 0, 2)
        usual = np.array([part.usual**2 for part in parts])
        weights = 1 / (variances + (1 - _APPARATUS_SHARE) * usual)
        others = 1 - np.eye(len(parts))
        doubt = 1 / (1 / (_APPARATUS_SHARE * usual) + others @ weights)
        expected = doubt * (others @ (weights * terms))
        narrowing = np.sqrt(doubt / usual + 1 - _APPARATUS_SHARE)
        for i, part in enumerate(parts):
            part.expected[_APPARATUS_TERMS] = expected[i, _APPARATUS_TERMS]
            part.narrowing[_APPARATUS_TERMS] = narrowing[i, _APPARATUS_TERMS]
