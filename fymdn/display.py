"""How a `Yields` shows itself in a terminal and in a notebook."""

import base64
import io
from html import escape

from fymdn.yields import Yields

SPREADS = {
    "samples": "the spread of the samples that the model was fitted to",
    "true curve": "the uncertainty of the true curve, not the scatter of experiments",
}


def as_text(y: Yields) -> str:
    return "\n  ".join([f"Yields of {y.label}", *_summary(y)])


def as_html(y: Yields) -> str:
    # A bare Figure leaves pyplot's state, and so the notebook's own output, alone.
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 2.8), layout="constrained")
    linear, log = figure.subplots(1, 2)
    y.plot(linear)
    y.plot(log, log=True, legend=False)
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=80)
    lines = "".join(f"<li>{escape(line)}</li>" for line in _summary(y))
    source = f"data:image/png;base64,{base64.b64encode(image.getvalue()).decode()}"
    return (
        f"<div><b>Yields of {escape(y.label)}</b><ul>{lines}</ul>"
        f'<img alt="Y(A) on linear and log scales" src="{source}"></div>'
    )


def _summary(y: Yields) -> list[str]:
    masses, peak = y.masses, y.mean.argmax()
    return [
        f"{len(masses)} masses from {masses.min()} to {masses.max()}, "
        f"summing to {y.mean.sum():.4f} per fission.",
        f"Highest at A = {masses[peak]}: {y.mean[peak]:.5f} ± {y.std[peak]:.5f}.",
        f"The band is {SPREADS[y.spread]}.",
        *y.notes,
    ]
