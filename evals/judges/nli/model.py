"""A Hugging Face model that scores pairs of texts."""

import asyncio
import hashlib
import threading
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any, Literal

import torch
import transformers

from evals.judges.cache import Cache, cache_key
from research_system.errors import InputError
from research_system.files import digest
from research_system.text import one_line

Logits = list[float]

_MAX_TOKENS = 512
# Larger batches are no quicker on a CPU, and need more padding.
_BATCH_TOKENS = 1_024


class PairModel:
    """Always float32: int8 ruins DeBERTa's answers, and bfloat16 is slow on most CPUs."""

    def __init__(self, name: str, setting: str) -> None:
        try:
            self._tokenizer: Any = transformers.AutoTokenizer.from_pretrained(name)
            model, report = transformers.AutoModelForSequenceClassification.from_pretrained(
                name, dtype=torch.float32, output_loading_info=True
            )
        except (OSError, ValueError) as error:
            raise InputError(
                f"{setting} is {name}, which could not be loaded: {one_line(str(error)):.200}"
                " Give the name of a Hugging Face model, or a folder that holds one."
            ) from error
        if report["missing_keys"]:
            # The library would fill the gap with random numbers.
            raise InputError(f"{setting} is {name}, which was not trained to score pairs of texts.")
        self._model = model.eval()
        self._lock = threading.Lock()
        self.labels: list[str] = [str(x).lower() for _, x in sorted(model.config.id2label.items())]
        self.max_tokens: int = min(self._tokenizer.model_max_length, _MAX_TOKENS)
        # By its weights, so that it is the same by name or folder, and another after training.
        weights = (hashlib.sha256(p.detach().contiguous().numpy()) for p in model.parameters())
        self.version = digest(*sorted(weight.hexdigest() for weight in weights), *self.labels)

    def count_tokens(self, text: str) -> int:
        with self._lock:
            return len(self._tokenizer(text, verbose=False)["input_ids"])

    async def score(
        self, pairs: Sequence[tuple[str, str]], *, long: Literal["first", "second"], cache: Cache
    ) -> list[list[Logits]]:
        """For each pair, the logits of each window of its `long` side. Nearly all need only one."""
        keys = {pair: cache_key(self.version, *pair) for pair in pairs}
        known = cache.get(keys.values())
        with self._lock:
            windows = {p: self._windows(p, long) for p, key in keys.items() if key not in known}
        for batch in _batches(windows):
            inputs = [window for pair in batch for window in windows[pair]]
            logits = iter(await asyncio.to_thread(self._run, inputs))
            found = {keys[pair]: [next(logits) for _ in windows[pair]] for pair in batch}
            cache.put(found)
            known |= found
        return [known[keys[pair]] for pair in pairs]

    def _windows(self, pair: tuple[str, str], long: str) -> list[dict[str, list[int]]]:
        """Text of few words can still be too many tokens. It is then halved, with an overlap."""
        encoded = self._tokenizer(*pair, verbose=False)
        if len(encoded["input_ids"]) <= self.max_tokens:
            return [dict(encoded)]
        text, other = pair if long == "first" else reversed(pair)
        halves = (text[: len(text) * 3 // 5], text[len(text) * 2 // 5 + 1 :])
        parts = [(half, other) if long == "first" else (other, half) for half in halves]
        return [window for part in parts for window in self._windows(part, long)]

    def _run(self, inputs: list[dict[str, list[int]]]) -> list[Logits]:
        with self._lock, torch.inference_mode():
            logits = self._model(**self._tokenizer.pad(inputs, return_tensors="pt")).logits
        return [[round(value, 3) for value in row] for row in logits.tolist()]


@cache
def load_model(name: str, setting: str) -> PairModel:
    return PairModel(name, setting)


def _batches(
    windows: dict[tuple[str, str], list[dict[str, list[int]]]],
) -> Iterator[list[tuple[str, str]]]:
    """Pairs of like length together, so that little time goes on padding."""
    lengths = {pair: sum(len(w["input_ids"]) for w in own) for pair, own in windows.items()}
    batch: list[tuple[str, str]] = []
    for pair in sorted(lengths, key=lengths.__getitem__):
        if batch and (len(batch) + 1) * lengths[pair] > _BATCH_TOKENS:
            yield batch
            batch = []
        batch.append(pair)
    if batch:
        yield batch
