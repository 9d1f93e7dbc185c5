"""A user's own scorers: loading them, and turning what they return into columns."""

import asyncio
import importlib.util
import inspect
import math
import re
import sys
import traceback
from collections.abc import Callable, Mapping, Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass
from functools import cache
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any

from evals.runs.columns import may_name_a_column
from evals.runs.manifest import ScorerInfo
from evals.runs.python_files import hash_of, imported, place
from evals.terminal import tell
from research_system import InputError
from research_system.settings import Settings
from research_system.text import one_line

if TYPE_CHECKING:
    from inspect_ai.solver import TaskState

SCORERS = ("scorers",)
"""The key of the setting."""
SECONDS = 600
"""For one scorer on one report."""

_SOURCE = re.compile(r"(?P<file>.+\.py)[:@](?P<name>[^\W\d]\w*)")
_GRADES = {"c": 1, "p": 0.5, "i": 0, "n": 0, "yes": 1, "no": 0, "true": 1, "false": 0}
_told: set[str] = set()


class _BadValue(Exception):
    """Its message is ours, so it quotes no report."""


@dataclass(frozen=True)
class OwnScorer:
    info: ScorerInfo
    function: Callable[..., Any]
    is_inspect: bool

    async def columns(self, state: "TaskState") -> dict[str, float | None]:
        from inspect_ai.scorer import Score, Target

        if self.is_inspect:
            facts = state.metadata.get("checklist", {}).get("facts", ())
            value = await self.function(state, Target([fact["text"] for fact in facts]))
        else:
            value = await asyncio.to_thread(
                self.function, state.input_text, state.output.completion
            )
            value = await value if inspect.isawaitable(value) else value
        value = value.value if isinstance(value, Score) else value
        given = value if isinstance(value, Mapping) else {self.info.name: value}
        for name in given:
            if not may_name_a_column(name):
                raise _BadValue(f"it returned the key {name!r:.40}, which is taken or is no name")
        return {name: self._number(own) for name, own in given.items()}

    def _number(self, value: Any) -> float | None:
        value = value.item() if getattr(value, "shape", None) == () else value
        if isinstance(value, str) and self.is_inspect:
            value = _GRADES[value.lower()] if value.lower() in _GRADES else float(value)
        if value is None or value != value:
            return None
        if not isinstance(value, Real) or math.isinf(value):
            raise _BadValue(f"it returned a {type(value).__name__} that is no finite number")
        return float(value)


def scorer_sources(settings: Settings) -> tuple[str, ...]:
    """The scorers that were named last, each loaded once to check it. Raises `InputError`."""
    given = next((value for _, key, value in reversed(settings) if key == SCORERS), ())
    named = given if isinstance(given, list | tuple) else [given]
    infos = {info.source: info for info in (load_scorer(str(own)).info for own in named)}
    if len({info.name.lower() for info in infos.values()}) < len(infos):
        raise InputError("Two scorers have one name, which is their column's; rename one.")
    return tuple(infos)


def load_scorer(source: str) -> OwnScorer:
    """Raises `InputError`."""
    if not (match := _SOURCE.fullmatch(source)):
        raise InputError(f"The scorer is {source!r:.100}; name it as FILE.py:NAME.")
    if not (file := Path(match["file"]).expanduser().resolve()).is_file():
        raise InputError(f"{match['file']}: no such file, so there is no scorer to run.")
    return _loaded(file, match["name"], hash_of(imported(file, place(file)[0])))


@cache
def _loaded(file: Path, name: str, content: str) -> OwnScorer:
    info = ScorerInfo(name=name, source=f"{file}:{name}", hash=content)
    try:
        found = getattr(_module(file, content), name, None)
        is_factory = getattr(getattr(found, "__registry_info__", None), "type", "") == "scorer"
        if is_factory and found and not inspect.iscoroutinefunction(found):
            found = found()
    except (Exception, SystemExit) as error:
        raise InputError(
            f"{file}: the scorer cannot be loaded ({_cause(error, file)}: {error})."
        ) from error
    if not callable(found):
        raise InputError(f"{file}: it defines no function {name}.")
    if not may_name_a_column(name):
        raise InputError(f"{file}: {name} is a column of scores.csv already; rename the scorer.")
    signature = inspect.signature(found)
    try:
        signature.bind("", "")
    except TypeError:
        raise InputError(
            f"{file}: {name} must take (question, markdown), not {signature}."
        ) from None
    return OwnScorer(info, found, is_factory or list(signature.parameters) == ["state", "target"])


@cache
def _module(file: Path, content: str) -> object:
    root = place(file)[0]
    spec = importlib.util.spec_from_file_location(f"_scorer_{content}", file)
    assert spec
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    if str(root) not in sys.path:
        sys.path.append(str(root))
    # From the source, since cached bytecode outlives an edit that keeps the size and the second.
    with redirect_stdout(sys.stderr):
        exec(compile(file.read_bytes(), file, "exec"), vars(module))
    return module


async def apply_scorers(scorers: Sequence[OwnScorer], state: "TaskState") -> dict[str, Any]:
    """The columns of all. One that fails gives none, and is counted in `scorers_unjudged`."""
    columns: dict[str, Any] = {}
    errors = []
    for scorer in scorers:
        try:
            async with asyncio.timeout(SECONDS):
                own = await scorer.columns(state)
            if twice := {name.lower() for name in own} & {name.lower() for name in columns}:
                raise _BadValue(f"another scorer also returns {min(twice)}")
            columns |= own
        except (Exception, SystemExit) as error:
            file = Path(scorer.info.source.rpartition(":")[0])
            errors.append(cause := f"{scorer.info.name}, {_cause(error, file)}")
            if cause not in _told:
                _told.add(cause)
                words = "" if isinstance(error, _BadValue) else f" ({one_line(str(error)):.200})"
                tell(f"Warning: a scorer failed on {state.sample_id}: {cause}{words}.")
    said = {"scorer_columns": " ".join(columns) or None, "scorer_error": "; ".join(errors) or None}
    return columns | {"scorers_unjudged": len(errors)} | said


def _cause(error: BaseException, file: Path) -> str:
    """Without the error's own words, which may quote a private report."""
    if isinstance(error, _BadValue):
        return str(error)
    rows = [f.lineno for f in traceback.extract_tb(error.__traceback__) if Path(f.filename) == file]
    return type(error).__name__ + (f" in {file.name}, row {rows[-1]}" if rows else "")
