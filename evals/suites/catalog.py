"""From a name to a suite."""

from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from evals.suites.suite import Suite


class Bundled(NamedTuple):
    loader: str
    """Imported when it is needed, since every judge imports this package."""
    needs: tuple[str, ...]
    """Public sets."""
    about: str


BUNDLED = {
    "release": Bundled("folder:load_release", (), "a generated world; the default"),
    "musique": Bundled("musique:load", ("musique",), "real chained questions over real text"),
    "factbook": Bundled("factbook:load", ("factbook",), "generated questions over real profiles"),
    "scholarqa": Bundled("scholarqa:load", ("scholarqa",), "real open-ended questions; criteria"),
    "fanoutqa": Bundled("fanoutqa:load", ("fanoutqa",), "real broad questions; no corpus"),
    "routing": Bundled(
        "routing:load", ("fanoutqa", "musique"), "fanoutqa and musique together; triage only"
    ),
    "routing-pairs": Bundled("routing:load_pairs", (), "model-labelled minimal pairs; triage only"),
}


def load_suite(name_or_folder: str) -> Suite:
    """A bundled suite by name, or the one in a folder. Raises `InputError` for a broken one."""
    if name_or_folder not in BUNDLED:
        from evals.suites.folder import load_folder

        return load_folder(Path(name_or_folder).expanduser(), str(name_or_folder))
    module, _, loader = BUNDLED[name_or_folder].loader.partition(":")
    suite: Suite = getattr(import_module(f"evals.suites.{module}"), loader)()
    return suite
