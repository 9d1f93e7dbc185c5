"""A Hugging Face model that scores pairs of texts, run by ONNX Runtime."""

import asyncio
import hashlib
import json
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np
import onnxruntime
from tokenizers import Tokenizer

from evals.judges.cache import Cache, cache_key
from evals.judges.nli.download import GRAPH, TOKENIZER, converted, model_folder, weight_files
from research_system.files import digest, read_text

Logits = list[float]

MAX_TOKENS = 512
CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1

_SAVE_EVERY = 32
# One pair on each core is quicker than batches, and no score depends on what is judged with it.
_THREADS = ThreadPoolExecutor(CORES)


class PairModel:
    """Always float32: int8 is 1.6 times as fast, but moves DeBERTa's logits by 1 on average."""

    def __init__(self, name: str, setting: str) -> None:
        source = model_folder(name, setting)
        labels = json.loads(read_text(source / "config.json")).get("id2label", {"0": "", "1": ""})
        self.labels: list[str] = [labels[key].lower() for key in sorted(labels, key=int)]
        # By its weights, so that it is the same by name or folder, and another after training.
        self.version = digest(*map(_file_hash, weight_files(source)), *self.labels)
        self._folder = converted(source, self.version, f"{setting} is {name}")
        self._tokenizer = Tokenizer.from_file(str(self._folder / TOKENIZER))
        self._tokenizer.no_truncation()
        self._tokenizer.no_padding()

    def tokens(self, text: str) -> list[int]:
        return list(self._tokenizer.encode(text, add_special_tokens=False).ids)

    async def score(
        self, pairs: Sequence[tuple[str, str]], *, long: Literal["first", "second"], cache: Cache
    ) -> list[Logits]:
        """The logits of each pair. One that is too long loses the end of its `long` side."""
        keys = {pair: cache_key(self.version, *pair) for pair in pairs}
        known = cache.get(keys.values())
        new = [pair for pair, key in keys.items() if key not in known]
        loop = asyncio.get_running_loop()
        for start in range(0, len(new), _SAVE_EVERY):
            some, session = new[start : start + _SAVE_EVERY], self._session
            runs = (loop.run_in_executor(_THREADS, self._run, session, pair, long) for pair in some)
            found = dict(zip(map(keys.__getitem__, some), await asyncio.gather(*runs), strict=True))
            cache.put(found)
            known |= found
        return [known[keys[pair]] for pair in pairs]

    @cached_property
    def _session(self) -> Any:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        return onnxruntime.InferenceSession(
            self._folder / GRAPH, options, providers=["CPUExecutionProvider"]
        )

    def _run(self, session: Any, pair: tuple[str, str], long: str) -> Logits:
        first, second = (self._tokenizer.encode(text, add_special_tokens=False) for text in pair)
        cut, kept = (first, second) if long == "first" else (second, first)
        kept.truncate(MAX_TOKENS // 2)
        cut.truncate(MAX_TOKENS - len(kept) - self._tokenizer.num_special_tokens_to_add(True))
        encoded = self._tokenizer.post_process(first, second)
        given = {"input_ids": encoded.ids, "token_type_ids": encoded.type_ids}
        inputs = {own.name: np.array([given[own.name]], np.int64) for own in session.get_inputs()}
        return [round(float(logit), 2) for logit in session.run(None, inputs)[0][0]]


@cache
def load_model(name: str, setting: str) -> PairModel:
    return PairModel(name, setting)


def _file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
