"""Reading a model's verdicts, so that a bad one costs only itself."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from pydantic import BaseModel, StrictBool, ValidationError

from evals.judges.llm.batches import BatchItem
from research_system.models.protocol import Reply
from research_system.models.schemas import END_OF_THINKING, answer_in, schema_of

_OPENING = re.compile(r'\{\s*"|\[\s*\{')


class ItemVerdict(BaseModel):
    id: str = ""
    reason: str = ""
    supported: StrictBool


class _Verdicts(BaseModel):
    """One verdict for each item."""

    verdicts: list[ItemVerdict]


SCHEMA = schema_of(_Verdicts, "verdicts")


def read_verdicts(reply: Reply, batch: Sequence[BatchItem]) -> dict[BatchItem, ItemVerdict]:
    """The verdict of each item that got a whole one, and no second one that contradicts it."""
    answer = _answer(reply)
    found = list(_verdicts(answer))
    if len(batch) == len(found) == 1 and not found[0].id:
        # One item needs no id, unless the verdict could be a quotation of one that was planted.
        [item] = batch
        if not (reply.truncated or END_OF_THINKING in item.source.json + item.json):
            with suppress(ValidationError):
                return {item: ItemVerdict.model_validate_json(answer)}
    given = {item: [verdict for verdict in found if verdict.id == item.id] for item in batch}
    return {
        item: verdicts[0]
        for item, verdicts in given.items()
        if len({verdict.supported for verdict in verdicts}) == 1
    }


def _answer(reply: Reply) -> str:
    """What follows the model's thinking, if that is JSON: a refusal may quote a verdict."""
    text = answer_in(reply.message.content)
    return text if _OPENING.match(text) and (reply.truncated or text.endswith(("}", "]"))) else ""


def _verdicts(text: str) -> Iterator[ItemVerdict]:
    """Each object that is a verdict, though the JSON around it may be broken or cut off."""
    decoder, at = json.JSONDecoder(), 0
    while (at := text.find("{", at)) >= 0:
        try:
            value, end = decoder.raw_decode(text, at)
            yield ItemVerdict.model_validate(value)
            at = end
        except (ValueError, ValidationError, RecursionError):
            at += 1
