"""HTML in which every plain string stays text."""

from collections.abc import Iterable, Sequence
from html import escape

from matplotlib.figure import Figure

from fymdn.digits import count
from fymdn.drawing import png

MOST_UNFOLDED = 12
_PHONE = "(max-width: 640px)"


class Html(str):
    """Markup that is safe to show."""

    def _repr_html_(self) -> str:
        # Without these classes, Jupyter would typeset whatever lies between two dollar signs.
        return f'<div class="fymdn tex2jax_ignore mathjax_ignore">{self}</div>'

    def __repr__(self) -> str:
        return "<a part of the report>"


def joined(parts: Iterable[str]) -> Html:
    return Html("".join(part if isinstance(part, Html) else escape(part) for part in parts))


def tag(name: str, /, *children: str, **attributes: str) -> Html:
    """An element. Write `class_` for class, and `data_x` for data-x."""
    listed = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{escape(value)}"'
        for key, value in attributes.items()
    )
    end = "" if name in ("img", "source") else f"{joined(children)}</{name}>"
    return Html(f"<{name}{listed}>{end}")


def bullets(items: Iterable[str]) -> Html:
    entries = [tag("li", item) for item in items]
    return tag("ul", *entries) if entries else Html()


def folded(summary: str, *children: str) -> Html:
    return tag("details", tag("summary", summary), *children)


def listed(items: Sequence[str], noun: str, most: int = MOST_UNFOLDED) -> Html:
    """Bullets, of which all beyond the first few are folded away."""
    if len(items) <= most + 1:
        return bullets(items)
    more = folded(count(len(items) - most, f"more {noun}"), bullets(items[most:]))
    return joined([bullets(items[:most]), more])


def table(caption: str, headings: Sequence[str], rows: Iterable[Sequence[str]]) -> Html:
    """On a phone each row becomes a block, so its cells carry their headings."""
    body = [
        tag(
            "tr",
            tag("th", name, scope="row"),
            *(tag("td", c, data_heading=h) for h, c in zip(headings[1:], cells, strict=True)),
        )
        for name, *cells in rows
    ]
    head = tag("thead", tag("tr", *(tag("th", heading) for heading in headings)))
    return tag("table", tag("caption", caption), head, tag("tbody", *body))


def picture(wide: Figure, narrow: Figure, title: str, caption: str) -> Html:
    """A figure with a second layout for phones, on which the first would be too small to read."""
    images = (
        tag("source", media=_PHONE, srcset=png(narrow, 150)),
        tag("img", src=png(wide, 110), alt=title),
    )
    return tag("figure", tag("picture", *images), tag("figcaption", caption))
