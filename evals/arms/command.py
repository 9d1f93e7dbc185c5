"""A program in any language as an arm: the question on stdin, the report on stdout."""

import asyncio
import os
import shlex
import signal
import sys
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from tempfile import TemporaryFile

from evals.arms.agent import Agent, AgentRequest
from evals.arms.errors import Down
from evals.arms.gateway.routes import ANTHROPIC, OPENAI
from evals.arms.gateway.server import Access, serving
from evals.arms.watching import FileWatcher
from evals.runs.agent_files import file_hash
from evals.runs.answer import MAX_REPORT_CHARS, AgentAnswer, BadReply
from evals.runs.git import git
from evals.runs.manifest import AgentInfo
from evals.runs.project import CONFIG, POLICY
from research_system import InputError
from research_system.files import digest
from research_system.masking import mask_message

PREFIX = "cmd:"

_TRY_AGAIN, _CANNOT_RUN = 75, (126, 127)
_MAX_FOLDERS, _MAX_FILES, _MAX_ERROR_BYTES = 200, 1_000, 100_000
_OF_THE_HARNESS = {CONFIG, POLICY, "suite.toml", "questions.json", "documents", "corpus", "runs"}
_SOURCES = (
    *(".py", ".js", ".mjs", ".cjs", ".ts", ".go", ".rs", ".rb", ".java", ".kt", ".cs", ".sh", ".R"),
    *(".txt", ".md", ".prompt", ".j2", ".jinja", ".toml", ".yaml", ".yml", ".json", ".ini"),
)


class CommandAgent(Agent):
    """What a program reads cannot be seen, so all source and text beside its files is watched."""

    def __init__(self, text: str, base: Path) -> None:
        self._command, self._folder = text.removeprefix(PREFIX).strip(), base.resolve()
        try:
            words = shlex.split(self._command)
        except ValueError as error:
            raise InputError(f"{text}: the command cannot be read ({error}).") from error
        if not words:
            raise InputError('Write the command after "cmd:", as in "cmd:node agent.js".')
        if mask_message(text) != text:
            raise InputError(
                "The command holds a key, and would be stored with the run. Use a variable."
            )
        self.files = files = FileWatcher(self._folder)
        paths = (self._folder / word for word in words)
        self._named = [
            path for path in paths if files.is_own(path) and len(path.name) < 255 and path.is_file()
        ]
        beside = {file for path in self._named for file in _beside(path.parent, files)}
        others = sorted(beside.difference(self._named))
        for path in (*self._named, *others):
            files.read(path)
        self.info = AgentInfo(
            kind="command",
            name=PREFIX + self._command,
            source=PREFIX + self._command,
            folder=str(self._folder),
            hash=digest(*map(file_hash, self._named)) if self._named else "",
            files=len(self._named) + len(others),
        )
        self._stamps = {path: _stamp(path) for path in others}
        self._sent: set[str] = set()

    async def ask(self, job: AgentRequest) -> AgentAnswer:
        async with serving(job.meter, job.tools) as access:
            variables = os.environ | _variables(job, access)
            code, out, err = await self._run(job.state.input_text, variables)
        self._look_again(job)
        said = err.decode(errors="replace")
        sys.stderr.write(mask_message(said))
        last = " ".join(said.strip().splitlines()[-1:])
        if code in _CANNOT_RUN:
            raise InputError(f"{self.info.name} cannot be run: {last}")
        if code == _TRY_AGAIN:
            raise Down(last or f"it exited with {_TRY_AGAIN}")
        if code:
            raise BadReply(f"it exited with {code}: {last}".removesuffix(": "))
        return AgentAnswer.of(out.decode("utf-8-sig", "replace"))

    async def _run(self, question: str, variables: dict[str, str]) -> tuple[int, bytes, bytes]:
        # Not pipes: those stay open for as long as anything that it has started.
        with TemporaryFile() as given, TemporaryFile() as out, TemporaryFile() as err:
            given.write(f"{question}\n".encode())
            given.seek(0)
            program = await asyncio.create_subprocess_shell(
                self._command,
                cwd=self._folder,
                env=variables,
                stdin=given,
                stdout=out,
                stderr=err,
                start_new_session=True,
            )
            try:
                code = await program.wait()
            finally:
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(program.pid, signal.SIGKILL)
            out.seek(0)
            err.seek(max(err.seek(0, os.SEEK_END) - _MAX_ERROR_BYTES, 0))
            return code, out.read(4 * MAX_REPORT_CHARS + 4), err.read()

    def _look_again(self, job: AgentRequest) -> None:
        """A file that changes is the program's own output, unless Git has it or a model read it."""
        assert self.files
        spans = job.meter.trace.spans
        sent = " ".join(text for span in spans for text in span.details.get("sent", ()))
        self._sent |= {name for name, file in self.files.known.items() if file.is_quoted_in(sent)}
        for path in self._named:
            self.files.read(path)
        for path, stamp in list(self._stamps.items()):
            if _stamp(path) != stamp:
                del self._stamps[path]
                is_input = self.files.name_of(path) in self._sent or git(
                    path.parent, "ls-files", path.name
                )
                (self.files.read if is_input else self.files.forget)(path)


def _variables(job: AgentRequest, access: Access) -> dict[str, str]:
    return {
        **dict.fromkeys(OPENAI.url_variables, access.llm["base_url"]),
        **dict.fromkeys(ANTHROPIC.url_variables, access.url),
        **dict.fromkeys((OPENAI.key_variable, ANTHROPIC.key_variable), access.token),
        **{f"RESEARCH_TOOLS_{name.upper()}": value for name, value in access.tools.items()},
        **{f"RESEARCH_TASK_{name.upper()}": str(value) for name, value in job.terms.items()},
        "NO_PROXY": ",".join(filter(None, ["127.0.0.1", os.environ.get("NO_PROXY")])),
    }


def _beside(folder: Path, watcher: FileWatcher) -> Iterator[Path]:
    def found() -> Iterator[Path]:
        for place, inner, names in islice(os.walk(folder), _MAX_FOLDERS):
            is_a_run = {"scores.csv", "comparison.json", ".lock", "pyvenv.cfg"} & set(names)
            own = (name for name in sorted(inner) if watcher.is_own(Path(place, name)))
            inner[:] = [] if is_a_run else [name for name in own if name not in _OF_THE_HARNESS]
            for name in () if is_a_run else sorted(set(names) - _OF_THE_HARNESS):
                if name.endswith(_SOURCES) and watcher.is_own(path := Path(place, name)):
                    yield path

    return islice(found(), _MAX_FILES)


def _stamp(path: Path) -> int:
    return path.stat().st_mtime_ns if path.exists() else 0
