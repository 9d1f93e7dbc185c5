"""The claims of a report, and what it leaves unanswered."""

from dataclasses import dataclass

from research_system.report import ClaimKind


@dataclass(frozen=True)
class ReadClaim:
    """A sentence of a paragraph or a list item, or a table cell."""

    text: str
    """Plain text without citations. A cell reads "row: column: value"."""
    urls: tuple[str, ...] = ()
    missing_references: tuple[str, ...] = ()
    """Cited numbers or authors for which the reference list has no address."""
    missing_entries: tuple[str, ...] = ()
    """What the list says for each of those; empty where it has no entry."""
    context: tuple[str, ...] = ()
    """The headings, lead-ins, list items and labels that it stands under, outermost first."""
    block: int = 0
    """Claims of one paragraph, list item or table row share this."""
    unverified: bool = False
    attributed: bool = False
    """Put in the mouth of a source, with a date."""
    disputed: bool = False
    """Shown where the report says that sources disagree."""
    kind: ClaimKind = "fact"
    """What the report presents it as."""
    formula: str = ""

    @property
    def cited(self) -> bool:
        return bool(self.urls or self.missing_references)


@dataclass(frozen=True)
class Gap:
    """Something that the report says it could not answer."""

    text: str
    context: tuple[str, ...] = ()
    before: str = ""
    """The text just before it, which a pronoun may point to."""


@dataclass(frozen=True)
class ReadReport:
    claims: tuple[ReadClaim, ...] = ()
    gaps: tuple[Gap, ...] = ()
    question: str = ""
    """What it answers."""

    @property
    def asserted(self) -> tuple[ReadClaim, ...]:
        return tuple(claim for claim in self.claims if not claim.unverified)
