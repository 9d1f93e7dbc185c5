"""Importing a user's agent."""

import importlib
import importlib.util
import os
import sys
import sysconfig
import traceback
from collections.abc import Iterator, Sequence
from contextlib import chdir, contextmanager, redirect_stdout, suppress
from functools import reduce
from pathlib import Path
from types import ModuleType
from typing import Literal

from evals.arms.gateway import intercept
from evals.arms.gateway.routes import KEY_VARIABLES, stand_in_keys
from evals.arms.scope import Scope
from evals.arms.watching import FileWatcher
from evals.runs.manifest import AgentInfo
from evals.runs.python_files import RESERVED, files_of, hash_of, imported, place
from research_system import InputError


class Code:
    """`file.py:name` or `module:name`, with the modules beside it that it imports."""

    def __init__(self, where: str, attribute: str, base: Path) -> None:
        self._attribute = attribute
        self._modules: dict[str, ModuleType] = {}
        self._folder = Path.cwd()
        self._is_file = where.endswith(".py")
        if self._is_file:
            self._entry = (base / Path(where).expanduser()).resolve()
            if not self._entry.is_file():
                raise InputError(f"{base / where}: no such file, so there is no agent to run.")
            self._root, self._module = place(self._entry)
            self._where, shown = str(self._entry), self._entry.name
        else:
            self._root, self._module = base.resolve(), where
            self._where = shown = where
            top = where.partition(".")[0]
            self._entry = next(iter(files_of(self._root, top)), None) or _installed(top)
        self.name = f"{shown}:{attribute}"
        self._files = imported(self._entry, self._root)
        tops = {file.relative_to(self._root).parts[0] for file in self._local_files()}
        self._own = {top.removesuffix(".py") for top in tops} - RESERVED
        self.scope = Scope(FileWatcher(self._root, self._local_files()))

    def is_within(self, folders: Sequence[Path]) -> bool:
        is_local = self._entry in self._local_files() or "site-packages" not in self._entry.parts
        is_own = self._is_file or self._module.partition(".")[0] not in RESERVED
        return is_local and is_own and any(map(self._entry.is_relative_to, folders))

    def info(self, kind: Literal["solver", "callable"]) -> AgentInfo:
        return AgentInfo(
            kind=kind,
            name=self.name,
            source=f"{self._where}:{self._attribute}",
            folder=str(self._root),
            hash=hash_of(self._files),
            files=len(self._files),
        )

    def load(self) -> object:
        try:
            module = self._import_with_keys()
        except (Exception, SystemExit) as error:
            frames = traceback.extract_tb(error.__traceback__)
            own = [frame for frame in frames if Path(frame.filename) in self._files]
            where = f"{own[-1].filename}, row {own[-1].lineno}" if own else self._where
            raise InputError(
                f"{where}: the agent cannot be imported ({type(error).__name__}: {error})."
            ) from error
        try:
            return reduce(getattr, self._attribute.split("."), module)
        except AttributeError as error:
            raise InputError(f"{self._where}: it defines no {self._attribute}.") from error

    @contextmanager
    def importable(self) -> Iterator[None]:
        """Two versions of an agent have modules of the same names, and each must get its own."""
        others, cached = self._take_modules(), sys.dont_write_bytecode
        sys.modules.update(self._modules)
        sys.path.insert(0, str(self._root))
        # Cached bytecode outlives an edit that keeps the file's size and second.
        sys.dont_write_bytecode = True
        importlib.invalidate_caches()
        try:
            # What it prints must not land in the output of --json.
            with redirect_stdout(sys.stderr), chdir(self._folder):
                yield
                # An agent that changes folder keeps that to itself.
                self._folder = Path.cwd()
        finally:
            sys.dont_write_bytecode = cached
            with suppress(ValueError):
                sys.path.remove(str(self._root))
            self._modules = self._take_modules()
            sys.modules.update(others)

    def _import_with_keys(self, *stand_ins: str) -> ModuleType:
        """A client that is made on import wants a key, which the gateway may not need."""
        intercept.install()
        try:
            with stand_in_keys(stand_ins), self.importable(), self.scope.entered():
                return self._import()
        except Exception as error:
            missed = (
                name for name in KEY_VARIABLES if name in str(error) and name not in stand_ins
            )
            if (name := next(missed, None)) is None or os.environ.get(name):
                raise
        self._modules = {}
        return self._import_with_keys(*stand_ins, name)

    def _import(self) -> ModuleType:
        if not self._is_file or "." in self._module:
            return importlib.import_module(self._module)
        name = f"_agent_{self._module}" if self._module in RESERVED else self._module
        spec = importlib.util.spec_from_file_location(name, self._entry)
        assert spec and spec.loader
        module = sys.modules[name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        return module

    def _local_files(self) -> Iterator[Path]:
        inside = (file for file in self._files if file.is_relative_to(self._root))
        # An environment is often kept inside its project.
        libraries = Path(sysconfig.get_path("purelib")).resolve()
        return (file for file in inside if not file.is_relative_to(libraries))

    def _take_modules(self) -> dict[str, ModuleType]:
        names = [name for name in list(sys.modules) if name.partition(".")[0] in self._own]
        return {name: sys.modules.pop(name) for name in names}


def _installed(top: str) -> Path:
    spec = importlib.util.find_spec(top) if top.isidentifier() else None
    places = [*(spec.submodule_search_locations or ()), spec.origin] if spec else []
    found = (Path(path).resolve() for path in places if path)
    files = (file for path in found for file in files_of(path.parent, top))
    if (file := next(files, None)) is None:
        raise InputError(f"{top}: no such Python module, here or installed; or name a file.py.")
    return file
