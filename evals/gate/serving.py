"""Whether what a server is about to run is what the gate accepted."""

from collections.abc import Sequence
from pathlib import Path

from evals.gate.changes import Change, changes
from evals.gate.record import read_record
from evals.runs.folder import load_manifest
from research_system.config import Config
from research_system.errors import InputError
from research_system.prompts import Prompts

# An evaluation reads its suite's pages, and may reach the same model at another address.
_PAGES = ("sources", "web")
_ADDRESSES = ("api_base", "api_key_env")


def require_accepted(config: Config, baselines: Sequence[Path], arm: str | None) -> None:
    """Raise `InputError` unless the settings and prompts are those of one of the baselines."""
    unlike = {baseline: _unlike(config, baseline) for baseline in baselines}
    nearest = min(unlike, key=lambda baseline: len(unlike[baseline]))
    if found := unlike[nearest]:
        raise InputError(
            f"{f'The arm {arm}' if arm else 'The server'} would not run what {nearest} accepted."
            f" Changed: {'; '.join(map(str, found))}. Undo that, or gate it and --accept it."
        )


def _unlike(config: Config, baseline: Path) -> list[Change]:
    accepted = load_manifest(baseline)
    if not read_record(baseline).baseline or accepted.stage != "full" or accepted.agent:
        raise InputError(
            f"{baseline} is no baseline of the whole pipeline; `research gate --accept` makes one."
        )
    served = {"config": config.model_dump(mode="json"), "prompts": Prompts(config.prompts).hashes}
    return [
        change
        for change in changes(accepted, accepted.model_copy(update=served))
        if not (change.name.startswith(_PAGES) or change.name.endswith(_ADDRESSES))
    ]
