"""What a table's titles and comments say about its numbers."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from fymdn.quantities import NEUTRONS, PAIR_NEUTRONS, POST_NEUTRON, PRE_NEUTRON, YIELD
from fymdn.reactions import Reaction, lowered, neutron_energy
from fymdn.readers.tables.cells import Row
from fymdn.readers.tables.headings import PROVISIONAL

_ERRORS = r"(\berr(ors?)?\b|uncertaint\w+)"
# These leave open which stage is meant, so they count for both.
_DENIED = r"\b(not|no|non)\W(\w+ )?(pre|post)\b|\b(not |un)corrected for (\w+ )?neutron"
_TOPICS = {
    PRE_NEUTRON: r"\b[aym]?pre(\b(?!-?(lim|proc|print))|neutron)|primary (frag|mass|yield|fission)"
    rf"|(before|prior to) (\w+ )?neutron|\bff yield|{_DENIED}",
    POST_NEUTRON: r"\b[aym]?post(\b(?!-?(proc|doc|anal))|neutron)|secondary (frag|mass|yield)"
    r"|after (\w+ )?neutron|fission[ -]products?\b|product (yield|mass)|\bfpy\b|\bfp yield"
    r"|chain (\w+ )?yield|mass chain|cumulative|independent (\w+ )?yield"
    rf"|,(sec|chn|cum|ind),|{_DENIED}",
    PROVISIONAL: r"provisional (\w+ )?mass|masses are provisional|pseudo.?mass|,prv,"
    r"|\b[am] ?prov\b",
    "cumulative": r"cumulative|,cum,",
    "independent": r"independent (\w+ ){0,2}yield|,ind,",
    YIELD: r"(?<!\bneutron )\byields?\b|\by ?\(a\)|mass distribution|,fy\b",
    NEUTRONS: r"multiplicit|(\bnu|ν)( ?bar)?\b|\bneutron yield|neutrons (per|emitted)|saw.?tooth",
    PAIR_NEUTRONS: r"total (\w+ ){0,2}multiplicit|(\bnu|ν) ?(t|tot|total|pair)\b|both fragments",
    "another quantity": r"\btke\b|kinetic energ|cross.section|charge (yield|distribution)|gamma",
    "some events": r"\bgated\b|\btke ?[<>]|ternary|,ter,",
    "resolution": r"mass resolution|fwhm",
    "columns": rf"\bcol(umn)?s?(\b|\d)|{_ERRORS}",
    "error unit": rf"{_ERRORS}[^.;,]{{0,25}}(\brelative\b(?! to)|in (%|per ?cent)|\(%\))|dy ?/ ?y"
    rf"|(relative|rel\.|fractional|percentage) (\w+ )?{_ERRORS}|\bvariances?\b"
    r"|\b[23][ -]?(sigma|σ)|\b9[05] ?% ?(c\.?l|conf)|\bk ?= ?2\b",
    "factor": r"(multiplied|divided|scaled) by|(\by|yields?|values)\W{0,3}(x|×|\*|times) ?1[0e]"
    r"|per (1000|10\^?\d|1e\d)\d* fissions|in units of|per mil|\blog(10|arithm)",
    "percent": r"(\by|yields?)\b((?!err|unc)[^.;]){0,25}(\bin (%|per ?cent)|[(\[]%[)\]])",
    "relative": r"arb(itrary|\.) units|(not |un)normali[sz]ed",
}
# Such a line is about other data than the table's.
_ASIDE = r"calibrat|standard|relative to|compar|monitor|normali[sz]ed (to|with)"
_REACTION = r"(?<![\w-])[\w^{}-]{4,14} ?\((?:sf|[^()]{1,9}, ?f)\)"
_VALUE, _UNIT = r"(?P<value>\d+\.?\d*(e[+-]?\d+)?)", r"(?P<unit>milliev|[mk]?ev)\b"
_NAME = r"(^\W*(e|energy)|\b(e ?n|e.?inc\w*|(incident|neutron) energy))"
_ENERGIES = (
    rf"({_NAME} ?[=:,]? ?|(,f\)|neutrons|yields?|run \w+),? (at )?|^\W*){_VALUE} ?{_UNIT}",
    rf"{_NAME} ?[(\[]{_UNIT}[)\]] ?[=:,;]? ?{_VALUE}",
    rf"{_VALUE} ?{_UNIT} neutrons",
)
_SUBENTRY = r"(?<![\w.])([1-4]\d{4})(?:[.-]?(\d{3})(\.\w\b)?)?\b"
# Without a word such as "EXFOR", eight digits may be a count.
_BARE_SUBENTRY = r"(?<![\w.])([1-4]\d{4})(?!000)(0\d\d)(\.\w\b)?\b"
_DATE = r"(19|20)\d\d(0\d|1[0-2])[0-3]\d|[0-3]\d[0-3]\d(19|20)\d\d"


@dataclass(frozen=True)
class Remarks:
    """A block's own remarks come before those of the whole file."""

    own: list[Row]
    shared: list[Row]

    def about(self, *topics: str) -> dict[str, Row]:
        """Those of the topics that are mentioned, each with its first line."""
        for lines in self._layers():
            found = {
                t: row for row, text in lines[::-1] for t in topics if re.search(_TOPICS[t], text)
            }
            if found:
                return found
        return {}

    def reactions(self) -> dict[str, Row]:
        for lines in self._layers(_ASIDE):
            found = {}
            for row, text in lines:
                for spelling in re.findall(_REACTION, text):
                    with suppress(ValueError):
                        found[str(Reaction.parse(spelling))] = row
            if found:
                return found
        return {}

    def energies(self) -> dict[float, Row]:
        for lines in self._layers(_ASIDE):
            found = {}
            for row, text in lines:
                text = re.sub(r"(?<=\d),(?=\d+ ?[mk]?ev)", ".", text)
                for match in (m for pattern in _ENERGIES for m in re.finditer(pattern, text)):
                    found[neutron_energy(match["value"] + match["unit"])] = row
                if re.search(r"\bthermal\b|\(n ?th,", text):
                    found[neutron_energy("thermal")] = row
            if found:
                return found
        return {}

    def exfor_numbers(self) -> dict[str, Row]:
        """The subentries that are named, with any pointer, or else the entries."""
        for lines in self._layers(_ASIDE):
            found = {}
            for row, text in lines:
                named = re.search(r"exfor|subent|\bentry|\bx4", text)
                for match in re.finditer(_SUBENTRY if named else _BARE_SUBENTRY, text):
                    entry, part, pointer = match.groups("")
                    follows = named and 0 <= match.start() - named.end() < 12
                    if follows or not re.fullmatch(_DATE, entry + part):
                        found[entry + ("" if part == "001" else part + pointer.upper())] = row
            if found:
                return {n: row for n, row in found.items() if len(n) > 5} or found
        return {}

    def _layers(self, without: str = "$^") -> Iterator[list[tuple[Row, str]]]:
        for rows in (self.own, self.shared):
            texts = (re.sub(r"[\s_]+", " ", lowered(row.text[:1000])) for row in rows)
            # So that "pre-neutron yields" are no "neutron yields".
            texts = (re.sub(r"(pre|post)\W?neutron", r"\1neutron", text) for text in texts)
            yield [(r, t) for r, t in zip(rows, texts, strict=True) if not re.search(without, t)]
