"""The libraries that only the `nli` judge needs."""

import importlib
import os
import subprocess
from importlib.util import find_spec

from research_system.errors import InputError

_MODULES = ("torch", "transformers", "onnx", "onnxruntime")


def has_extra() -> bool:
    return all(map(find_spec, _MODULES))


def require_extra() -> None:
    """Raises `InputError` without the extra. Under `./run` it is installed first."""
    if not has_extra() and (script := os.environ.get("RESEARCH_RUN_SCRIPT")):
        subprocess.run([script, "--local", "true"], check=False)
        importlib.invalidate_caches()
    if not has_extra():
        raise InputError(
            'The judge nli needs the extra "local". In a clone, run: pip install ".[local]"\n'
            "Or judge with a hosted model, such as --judge openai/gpt-6-luna."
        )
