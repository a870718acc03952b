import re
from pathlib import Path
from urllib.parse import unquote, urlsplit

import nbformat
import pytest
from bs4 import BeautifulSoup
from nbconvert.filters import markdown2html

ROOT = Path(__file__).resolve().parents[1]
NOTEBOOKS = sorted(ROOT.glob("notebooks/*.ipynb"))
PAGES = sorted(ROOT.glob("docs/*.md"))


def parsed(path):
    text = path.read_text(encoding="utf-8")
    if path.suffix == ".ipynb":
        cells = nbformat.reads(text, 4).cells
        text = "\n\n".join(cell.source for cell in cells if cell.cell_type == "markdown")
    return BeautifulSoup(markdown2html(text), "html.parser")


def anchors(path):
    """As GitHub makes them."""
    headings = (own.get_text().lower() for own in parsed(path)(re.compile(r"^h\d$")))
    return {re.sub(r"[^\w\- ]", "", text).replace(" ", "-") for text in headings}


def links(path):
    every = (
        own.get("href") or own["src"] for own in parsed(path).select("a:not(.anchor-link), img")
    )
    for link in map(urlsplit, every):
        if not link.scheme:
            yield (path.parent / unquote(link.path) if link.path else path).resolve(), link.fragment


def dead(path):
    return [
        f"{target.name}#{anchor}"
        for target, anchor in links(path)
        if not target.exists() or (anchor and unquote(anchor) not in anchors(target))
    ]


@pytest.mark.parametrize(
    "path",
    [*ROOT.glob("*.md"), ROOT / "data/README.md", *PAGES, *NOTEBOOKS],
    ids=lambda path: str(path.relative_to(ROOT)),
)
def test_every_link_leads_somewhere(path):
    assert not dead(path)


def test_a_dead_link_is_noticed(tmp_path):
    (page := tmp_path / "a.md").write_text("# A `b`\n\n[1](#a-b) [2](a.md#c) ![3](d.png)")
    assert dead(page) == ["a.md#c", "d.png#"]


def test_the_readme_lists_every_notebook_and_page():
    assert {*NOTEBOOKS, *PAGES} <= {target for target, _ in links(ROOT / "README.md")}
