"""The brief as the lead writes it, and the claims that are read from that."""

from collections.abc import Container, Iterator
from typing import Any, Self

from pydantic import BaseModel, Field, model_validator

from research_system.report import Cell, Claim, ClaimKind
from research_system.text import one_line


class Statement(BaseModel):
    kind: ClaimKind = "fact"
    text: str
    finding_ids: list[str]
    formula: str = ""

    def put_in(self, claim: Claim, known: Container[str]) -> Claim:
        """`claim`, saying this in its place in the brief. It cites only `known` findings."""
        # A condensed finding has the ids of all that it stands for.
        names = (name.strip() for ids in self.finding_ids for name in ids.split(","))
        text, formula = one_line(self.text), one_line(self.formula.partition("=")[0])
        cell = claim.cell and claim.cell.model_copy(update={"value": text})
        kind = "calculation" if formula else "judgment" if self.kind == "judgment" else "fact"
        said = {
            "kind": kind,
            "text": f"{cell.row}: {cell.column}: {text}" if cell else text,
            "finding_ids": [name for name in dict.fromkeys(names) if name in known],
            "formula": formula,
            "cell": cell,
            "verified": False,
        }
        return claim.model_copy(update=said)


class DraftClaim(Statement):
    section: str = ""
    new_paragraph: bool = False
    disputed: bool = False


class DraftRow(BaseModel):
    name: str
    cells: list[Statement]


class DraftTable(BaseModel):
    section: str = ""
    columns: list[str]
    rows: list[DraftRow]


class Draft(BaseModel):
    answer: list[Statement] = Field(default_factory=list)
    tables: list[DraftTable] = Field(default_factory=list)
    claims: list[DraftClaim]
    assumptions: list[str] = Field(default_factory=list)
    closed_gaps: list[str] = Field(default_factory=list)
    unanswered: list[str] = Field(default_factory=list)

    @model_validator(mode="after")
    def _cells_have_columns(self) -> Self:
        for at, table in enumerate(self.tables):
            # Two tables of one section would be read as one.
            if any(table.section == earlier.section for earlier in self.tables[:at]):
                table.section = f"{table.section or 'Table'} ({at + 1})"
            # A model may head the column of the rows' names too.
            if table.rows and all(len(row.cells) + 1 == len(table.columns) for row in table.rows):
                del table.columns[0]
            for row in table.rows:
                if len(row.cells) != len(table.columns):
                    raise ValueError(
                        f"the row {row.name!r:.40} needs a cell for each column; give one that"
                        " has no value an empty text"
                    )
        return self

    def read_claims(self, known: Container[str]) -> list[Claim]:
        """In the order of the brief: the answer, then each section's table and prose."""
        written = [(said, place) for said, place in self._placed() if said.text.strip()]
        return [
            said.put_in(Claim(claim_id=f"c{number}", text="", finding_ids=[], **place), known)
            for number, (said, place) in enumerate(written, start=1)
        ]

    def _placed(self) -> Iterator[tuple[Statement, dict[str, Any]]]:
        yield from ((said, {"is_answer": True}) for said in self.answer)
        prose = [one_line(claim.section) for claim in self.claims]
        waiting = [(one_line(table.section), table) for table in self.tables]
        for section, table in waiting:
            if section not in prose:
                yield from _cells(section, table)
        for at, (section, claim) in enumerate(zip(prose, self.claims, strict=True)):
            for own, table in waiting if prose.index(section) == at else ():
                yield from _cells(section, table) if own == section else ()
            place = claim.model_dump(include={"new_paragraph", "disputed"})
            yield claim, place | {"section": section}


def _cells(section: str, table: DraftTable) -> Iterator[tuple[Statement, dict[str, Any]]]:
    for row in table.rows:
        for column, said in zip(table.columns, row.cells, strict=True):
            cell = Cell(row=one_line(row.name), column=one_line(column), value="")
            yield said, {"section": section, "cell": cell}
