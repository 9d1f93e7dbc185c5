"""From a name to a suite."""

from importlib import import_module
from pathlib import Path

from evals.suites.suite import Suite

# Each loader is imported when it is needed, since every judge imports this package.
BUNDLED = {
    "release": "folder:load_release",
    "musique": "musique:load",
    "fanoutqa": "fanoutqa:load",
    "routing": "routing:load",
    "routing-pairs": "routing:load_pairs",
}


def load_suite(name_or_folder: str) -> Suite:
    """A bundled suite by name, or the one in a folder. Raises `InputError` for a broken one."""
    if name_or_folder not in BUNDLED:
        from evals.suites.folder import load_folder

        return load_folder(Path(name_or_folder).expanduser(), str(name_or_folder))
    module, _, loader = BUNDLED[name_or_folder].partition(":")
    suite: Suite = getattr(import_module(f"evals.suites.{module}"), loader)()
    return suite
