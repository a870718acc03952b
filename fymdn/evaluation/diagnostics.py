"""What a fit says about the measurements that went into it."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from fymdn.evaluation import fingerprints
from fymdn.evaluation.conditioning import ReactionFit
from fymdn.evaluation.curves import FWHM_PER_SIGMA, REFERENCE_FWHM_U
from fymdn.evaluation.observations import ObservedYields
from fymdn.evaluation.set_fit import BLUR, SCALE, SHIFT, TRANSLATION

# A term this many times its usual size gets a mention. The second level makes a set discrepant.
_NOTABLE, _DISCREPANT = 2.5, 5.0
EXPERIMENT_COLUMNS = [
    *("reaction", "experiment", "points", "normalisation", "normalisation_error"),
    *("shift_u", "shift_error_u", "resolution_fwhm_u", "chi2_per_point", "verdict"),
]


def sets(fits: Mapping[str, ReactionFit]) -> pd.DataFrame:
    rows = [
        {
            "dataset": item.observed.dataset,
            "experiment": item.observed.experiment,
            "reaction": reaction,
            "energy_mev": item.observed.energy,
            "quantity": item.observed.quantity,
            "fingerprint": fingerprints.take(item.observed.rows),
        }
        for reaction, fit in fits.items()
        for item in fit.sets
    ]
    return pd.DataFrame(rows)


def data(fits: Mapping[str, ReactionFit]) -> pd.DataFrame:
    """The rows, with relative yields on the evaluation's scale, and their pulls."""
    parts = []
    for item in (item for fit in fits.values() for item in fit.sets):
        if isinstance(observed := item.observed, ObservedYields):
            scale = np.exp(-item.terms[SCALE]) if observed.relative else 1.0
            values = {"yield": observed.yields * scale, "uncertainty": observed.errors * scale}
            parts.append(observed.rows.assign(**values, pull=item.pulls))
        else:
            parts.append(observed.rows.assign(pull=item.pulls))
    return pd.concat(parts, ignore_index=True)


def experiments(
    fits: Mapping[str, ReactionFit], sizes: Mapping[str, Mapping[str, float]]
) -> pd.DataFrame:
    """Each experiment's terms, averaged over its curves, and a verdict in words."""
    rows = []
    for reaction, fit in fits.items():
        usual = sizes.get(reaction) or sizes[""]
        lone = len(fit.experiments) == 1 and reaction in sizes  # only with no prior
        for name, experiment in fit.experiments.items():
            own = experiment.sets
            curves = [item for item in own if isinstance(item.observed, ObservedYields)]
            absolute = [item for item in curves if not item.observed.relative]
            pulls = np.concatenate([item.pulls for item in curves or own])
            terms = {
                "scale": np.mean([item.terms[SCALE] for item in absolute]) if absolute else np.nan,
                "shift": np.mean([item.terms[SHIFT] for item in curves or own]),
                "blur": np.mean([item.terms[BLUR] for item in curves]) if curves else np.nan,
            }
            oddness = {
                k: abs(v) / np.hypot(usual[f"experiment {k}"], usual[f"curve {k}"])
                for k, v in terms.items()
            }
            terms["translation"] = np.mean([item.terms[TRANSLATION] for item in curves or own])
            # Above second chance a translation of up to 1 u or so is a matter of convention.
            oddness["translation"] = abs(terms["translation"]) / max(
                usual["experiment translation"], 0.4
            )
            oddness["shape"] = (
                max(experiment.inflation["experiment smooth"], *(i.inflation for i in own)) ** 0.5
            )
            variance = REFERENCE_FWHM_U**2 + FWHM_PER_SIGMA**2 * terms["blur"]
            chi2 = float(np.mean(pulls**2))
            rows.append(
                (
                    *(reaction, name, len(pulls)),
                    *(np.exp(terms["scale"]), experiment.errors[SCALE] if absolute else np.nan),
                    *(terms["shift"], experiment.errors[SHIFT], np.sqrt(np.maximum(variance, 0))),
                    *(chi2, _verdict(terms, oddness, chi2, lone)),
                )
            )
    return pd.DataFrame(rows, columns=EXPERIMENT_COLUMNS).assign(latest=True)


def _verdict(
    terms: Mapping[str, float], oddness: Mapping[str, float], chi2: float, lone: bool
) -> str:
    scale, shift = np.expm1(terms["scale"]), terms["shift"]
    remarks = {
        "scale": f"its yields are {abs(scale):.1%} too {'high' if scale > 0 else 'low'}",
        "shift": f"its peaks lie {abs(shift):.1f} u too far {'out' if shift > 0 else 'in'}",
        "translation": f"its whole mass scale is off by {terms['translation']:+.1f} u",
        "blur": f"its resolution is unusually {'poor' if terms['blur'] > 0 else 'sharp'}",
        "shape": "its shape is unlike the others'",
    }
    notable = [text for kind, text in remarks.items() if oddness[kind] > _NOTABLE]
    if not notable:
        verdict = (
            "Nothing to compare it with."
            if lone
            else "Agrees within the usual scatter of experiments."
        )
    elif np.nanmax(list(oddness.values())) > _DISCREPANT:
        verdict = f"Discrepant, and given little weight: {'; '.join(notable)}."
    else:
        verdict = f"Usable, but {'; '.join(notable)}."
    return verdict + (" Its stated errors do not cover its scatter." if chi2 > 4 else "")
