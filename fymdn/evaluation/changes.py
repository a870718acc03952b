"""What one call of `evaluate` found, and what it did to its prior, as records."""

from dataclasses import dataclass
from typing import NamedTuple

from fymdn.screening.findings import REPEATED, REPLACES, TAKEN_OUT, Finding


class SetKey(NamedTuple):
    dataset: str
    reaction: str
    energy_mev: float
    quantity: str
    stage: str


@dataclass(frozen=True)
class Changes:
    """`added` are the sets that were new to the prior, revisions included."""

    added: tuple[SetKey, ...] = ()
    findings: tuple[Finding, ...] = ()

    @property
    def repeated(self) -> tuple[Finding, ...]:
        """Given sets that the prior held already, as `earlier`."""
        return self._acted(REPEATED)

    @property
    def replaced(self) -> tuple[Finding, ...]:
        """Given sets that took the place of the prior's `earlier` version."""
        return self._acted(REPLACES)

    @property
    def removed(self) -> tuple[Finding, ...]:
        """The prior's sets that `exclude` took out."""
        return self._acted(TAKEN_OUT)

    def _acted(self, action: str) -> tuple[Finding, ...]:
        return tuple(finding for finding in self.findings if finding.action == action)
