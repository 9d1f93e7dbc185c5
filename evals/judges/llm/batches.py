"""What the model is shown: items in batches, behind the texts that they are judged against."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby

from evals.judges.judge import CoverageItem, CriterionItem, PreferenceItem, SupportItem
from evals.judges.sentences import without_struck
from research_system.files import digest
from research_system.text import count_tokens, encodable, to_json

_ID_CHARS = 5
_FRAME_TOKENS = 12
# A server may read these as its chat template's own tokens, even inside a JSON string.
_CONTROL_TOKEN = re.compile(r"<(?=[|｜]|/?think>)")


@dataclass(frozen=True)
class SharedText:
    """A piece of evidence or a report."""

    kind: str
    json: str
    content: object = field(compare=False)
    sentences: frozenset[str] = field(default=frozenset(), compare=False)

    @cached_property
    def tokens(self) -> int:
        return count_tokens(self.json) + _FRAME_TOKENS

    def is_variant_of(self, other: "SharedText") -> bool:
        shared = len(self.sentences & other.sentences)
        return shared > max(len(self.sentences), len(other.sentences)) / 2


@dataclass(frozen=True)
class BatchItem:
    """Two are equal if the model would be shown the same of them."""

    source: SharedText
    json: str
    fields: dict[str, object] = field(compare=False)

    @cached_property
    def tokens(self) -> int:
        return count_tokens(self.json) + _FRAME_TOKENS

    @cached_property
    def id(self) -> str:
        """A hash, so that planted text cannot guess it and a model cannot be off by one."""
        return digest(self.source.json, self.json)[:_ID_CHARS]


def support_item(item: SupportItem) -> BatchItem:
    evidence = without_struck(item.evidence)
    source = SharedText("evidence", _json(evidence), evidence)
    given = {
        "context": item.context,
        "before": item.before,
        "kind": item.kind != "fact" and item.kind,
    }
    fields = {key: value for key, value in given.items() if value} | {"claim": item.claim}
    return BatchItem(source, _json(fields), dict(fields))


def coverage_item(item: CoverageItem) -> BatchItem:
    """The model is shown only what the report asserts: no references, gaps or echoed question."""
    asserted = item.report.asserted
    passages = [
        {"under": context, "passage": [claim.text for claim in claims]}
        for (_, context), claims in groupby(asserted, lambda claim: (claim.block, claim.context))
    ]
    sentences = frozenset(claim.text for claim in asserted)
    fields: dict[str, object] = {
        "fact": item.fact.model_dump(exclude_defaults=True, exclude={"sources", "weight"}),
        **({"in_full": True} if item.whole else {}),
    }
    return BatchItem(
        SharedText("report", _json(passages), passages, sentences), _json(fields), fields
    )


def criterion_item(item: CriterionItem) -> BatchItem:
    """The whole report is shown, since a criterion may be about its order, form or sources."""
    shown = {"question": item.question, "markdown": item.report}
    fields: dict[str, object] = {"criterion": item.criterion}
    return BatchItem(SharedText("report", _json(shown), shown), _json(fields), fields)


def preference_item(item: PreferenceItem) -> BatchItem:
    shown = {"first": item.first, "second": item.second}
    fields: dict[str, object] = {"question": item.question}
    return BatchItem(SharedText("pair", _json(shown), shown), _json(fields), fields)


def pack(items: Iterable[BatchItem], fits: Callable[[int, int], bool]) -> list[list[BatchItem]]:
    """Batches for which `fits(tokens, items)` holds, with a source's items together.

    An item that does not fit even alone gets a batch of its own.
    """
    by_source: dict[SharedText, list[BatchItem]] = {}
    for item in items:
        by_source.setdefault(item.source, []).append(item)
    batches: list[list[BatchItem]] = []

    def takes(batch: list[BatchItem], more: list[BatchItem]) -> bool:
        joined = batch + more
        return fits(tokens_of(joined), len(joined)) and not any(
            _clash(one, other) for one in batch for other in more
        )

    for group in by_source.values():
        parts: list[list[BatchItem]] = []
        for item in group:
            if parts and takes(parts[-1], [item]):
                parts[-1].append(item)
            else:
                parts.append([item])
        for part in parts:
            if batch := next((batch for batch in batches if takes(batch, part)), None):
                batch += part
            else:
                batches.append(part)
    return batches


def _clash(one: BatchItem, other: BatchItem) -> bool:
    """Whether a model could mix the two up, or credit one with what the other's source says."""
    if one.id == other.id:
        return True
    alike = one.json == other.json or one.source.is_variant_of(other.source)
    return alike and one.source != other.source


def tokens_of(batch: Sequence[BatchItem]) -> int:
    sources = {item.source for item in batch}
    return sum(source.tokens for source in sources) + sum(item.tokens for item in batch)


def message(batch: Sequence[BatchItem]) -> str:
    """As JSON, so that no text can close its own quotation and speak as the prompt.

    The sources come first: calls about one report then share a prefix, which providers cache.
    """
    kind = batch[0].source.kind
    sources = dict.fromkeys(item.source for item in batch)
    names = {source: f"{kind[0].upper()}{n}" for n, source in enumerate(sources, start=1)}
    texts = {name: source.content for source, name in names.items()}
    items = [{"id": item.id, kind: names[item.source], **item.fields} for item in batch]
    return _CONTROL_TOKEN.sub(r"\\u003c", _json({kind: texts, "items": items}))


def _json(value: object) -> str:
    return encodable(to_json(value))
