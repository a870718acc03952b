"""What a table's titles and comments say about its numbers."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import product
from typing import Any

from fymdn import nuclides
from fymdn.quantities import NEUTRONS, PAIR_NEUTRONS, POST_NEUTRON, PRE_NEUTRON, YIELD
from fymdn.reactions import MEV, THERMAL_MEV, Reaction, lowered, neutron_energy
from fymdn.readers.tables.cells import Row
from fymdn.readers.tables.headings import PROVISIONAL
from fymdn.readers.tables.options import may_not_be_mev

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
    "fractional": r"fractional (\w+ ){0,2}yield|,frc\b",
    "delayed": r"^(?!.*(prompt|before|after|correct)).*delayed.(neutron|nu|ν)|,dl,",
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
# What starts the fission.
_CAUSES = {
    "spontaneous": r"spontaneous.fission",
    "induced": r"neutron.induced|thermal.(neutron )?fission|\b(e ?n|e.?inc\w*) ?= ?0*\.?0*[1-9]",
    "fast": r"\bfast.(neutron|fission|reactor|spectrum)",
    "another projectile": r"\((g|gamma|γ|[pdtaαe]|alpha|\d+[a-z]{1,2}) ?, ?\w{0,3}f\)|photo.?fiss"
    r"|(photon|gamma|γ|proton|deuteron|alpha|α|electron|coulomb|transfer).induced"
    r"|\b[pdgaαγ] ?\+ ?(2\d\d[a-z]|[a-z]+-?2\d\d)|^(?!.*neutron).*bremsstrahlung",
}
# Such a line is about other data than the table's.
_ASIDE = r"calibrat|standard|relative to|compar|monitor|normali[sz]ed (to|with)|contamin|impur"
_REACTION = r"(?<![\w-])[\w^{}-]{4,14} ?\((?:sf|[^()]{1,9}, ?f)\)"
_CAPTURE = r"\bn ?\+ ?([\w-]{4,7})"
_VALUE, _UNIT = r"(?P<value>\d+\.?\d*(e[+-]?\d+)?)", r"(?P<unit>milliev|[mk]?ev)\b"
_NAME = r"(^\W*(e|energy)|\b(e ?n|e.?inc\w*|(incident|neutron) energy))"
_BEFORE = r"(,f\)|neutrons|yields?|fission|run \w+|[a-z]-?2\d\d|2\d\d[a-z]{1,2})"
_BARE_ENERGY = rf"\b(e ?n|e.?inc\w*|(incident|neutron) energy) ?[=:] ?{_VALUE} ?($|[;)]|, )"
_ENERGIES = (
    rf"({_NAME} ?[=:,]? ?|{_BEFORE},? (at )?|^\W*){_VALUE} ?{_UNIT}",
    rf"{_NAME} ?[(\[]{_UNIT}[)\]] ?[=:,;]? ?{_VALUE}",
    rf"{_VALUE}[ -]?{_UNIT}[ -]neutron(s|.induced)",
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

    def about(self, *topics: str) -> dict[Any, Row]:
        """Those of the topics that are mentioned, each with its first line.

        For a topic among _FINDERS, the keys are what is said of it.
        """
        for rows in (self.own, self.shared):
            found: dict[Any, Row] = {}
            for topic, row in product(topics, rows):
                text = _plain(row.text)
                if topic in _TOPICS and re.search(_TOPICS[topic], text):
                    found.setdefault(topic, row)
                elif topic in _FINDERS and not re.search(_ASIDE, text):
                    found |= {item: found.get(item, row) for item in _FINDERS[topic](text)}
            if found:
                return found
        return {}


@lru_cache(maxsize=1024)
def _plain(text: str) -> str:
    # So that "pre-neutron yields" are no "neutron yields".
    text = re.sub(r"(pre|post)[\W_]?neutron", r"\1neutron", lowered(text[:1000]))
    return re.sub(r"[\s_]+", " ", text)


def _reactions(text: str) -> Iterator[str]:
    captures = [f"{target}(n,f)" for target in re.findall(_CAPTURE, text)]
    for spelling in (*re.findall(_REACTION, text), *captures):
        with suppress(ValueError):
            yield str(Reaction.parse(spelling))


def _energies(text: str) -> Iterator[float]:
    text = re.sub(r"(?<=\d),(?=\d+ ?[mk]?ev)", ".", text)
    for match in (m for pattern in _ENERGIES for m in re.finditer(pattern, text)):
        yield neutron_energy(match["value"] + match["unit"])
    for value in (float(match["value"]) for match in re.finditer(_BARE_ENERGY, text)):
        yield from (value * unit for unit in (MEV.values() if may_not_be_mev(value) else [1]))
    if re.search(r"\bthermal\b|\(n ?th,", text):
        yield THERMAL_MEV


def _exfor_numbers(text: str) -> Iterator[str]:
    named = re.search(r"exfor|subent|\bentry|\bx4", text)
    for match in re.finditer(_SUBENTRY if named else _BARE_SUBENTRY, text):
        entry, part, pointer = match.groups("")
        follows = named and 0 <= match.start() - named.end() < 12
        if follows or not re.fullmatch(_DATE, entry + part):
            yield entry + ("" if part == "001" else part + pointer.upper())


_FINDERS: dict[str, Callable[[str], Iterable[Any]]] = {
    "reaction": _reactions,
    "target": lambda text: [nuclides.parse(own.partition("(")[0]) for own in nuclides.heavy(text)],
    "cause": lambda text: [cause for cause, words in _CAUSES.items() if re.search(words, text)],
    "energy": _energies,
    "entry": _exfor_numbers,
}
