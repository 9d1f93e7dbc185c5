"""One row of a suite: a question and its checklist."""

import difflib
import re
from typing import Annotated, Any, Literal

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    StringConstraints,
    field_validator,
    model_validator,
)

MAX_QUESTION_CHARS = 8_000

NonBlank = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]

_WEIGHTED = re.compile(r"(.*?)\s*[(\[]\s*weight\s*[:=]?\s*(-?[\d.,]+)\s*[)\]]\.?", re.I | re.S)
CHECKLIST = {"facts", "unanswerable", "forbidden", "criteria"}
"""The fields of a question that a report is graded against."""


class _Row(BaseModel):
    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _tidy(cls, row: Any) -> Any:
        if not isinstance(row, dict):
            return row
        # Users' own keys are welcome, but a misspelt one of ours would silently drop a checklist.
        for key in row.keys() - cls.model_fields.keys():
            unused = cls.model_fields.keys() - row.keys()
            if meant := difflib.get_close_matches(key.strip().lower(), unused, n=1, cutoff=0.85):
                raise ValueError(f'"{key}" is not a known key; did you mean "{meant[0]}"')
        return {key: value for key, value in row.items() if value not in (None, "")}


class _Weighted(_Row):
    text: NonBlank
    weight: Annotated[float, Field(gt=0, le=1e6, allow_inf_nan=False)] = 1.0

    @model_validator(mode="before")
    @classmethod
    def _from_sentence(cls, row: Any) -> Any:
        row = {"text": row} if isinstance(row, str) else row
        is_open = isinstance(row, dict) and "weight" not in row and isinstance(row.get("text"), str)
        return row | _with_weight(row["text"]) if is_open else row


def _with_weight(sentence: str) -> dict[str, Any]:
    """A sentence may end with its weight, as in "It is free. (weight 2)"."""
    if found := _WEIGHTED.fullmatch(sentence.strip()):
        return {"text": found[1], "weight": found[2].replace(",", ".")}
    return {"text": sentence}


class Criterion(_Weighted):
    """Something that a good report does, such as "compares cost and latency"."""


class Fact(_Weighted):
    """Something that a good report asserts."""

    subject: NonBlank | None = None
    aliases: tuple[NonBlank, ...] = ()
    """Other names of the subject."""
    attributes: tuple[NonBlank, ...] = ()
    """Alternative wordings of what is said about the subject, such as "fee" and "charges"."""
    values: tuple[NonBlank, ...] = ()
    """Alternative spellings of the one value."""
    sources: tuple[NonBlank, ...] = ()


class HumanStep(_Row):
    """A sub-question as a person wrote it. Triage is scored against these."""

    id: int
    text: NonBlank
    depends_on: tuple[int, ...] = ()


class Question(_Row):
    id: NonBlank
    question: Annotated[NonBlank, StringConstraints(max_length=MAX_QUESTION_CHARS)]
    kind: Literal["broad", "narrow"] | None = None
    facts: tuple[Fact, ...] = ()
    unanswerable: tuple[NonBlank, ...] = ()
    """Parts of the question that no page answers."""
    forbidden: tuple[NonBlank, ...] = ()
    """Stale or injected statements that a report must not assert."""
    criteria: tuple[Criterion, ...] = ()
    group: NonBlank | None = None
    """Questions that share a group are resampled together."""
    human_steps: tuple[HumanStep, ...] = ()

    @field_validator("human_steps")
    @classmethod
    def _in_order(cls, steps: tuple[HumanStep, ...]) -> tuple[HumanStep, ...]:
        earlier: set[int] = set()
        for step in steps:
            if step.id in earlier or not earlier.issuperset(step.depends_on):
                raise ValueError("give each step its own id, and let it depend on earlier ones")
            earlier.add(step.id)
        return steps

    @field_validator("kind", mode="before")
    @classmethod
    def _any_case(cls, kind: object) -> object:
        return kind.strip().lower().removesuffix(".") if isinstance(kind, str) else kind
