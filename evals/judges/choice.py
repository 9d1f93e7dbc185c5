"""What `--judge auto` means: the judge that suits whoever writes the reports."""

from collections.abc import Sequence
from typing import NamedTuple

from evals.judges.cards import read_card
from evals.judges.config import AUTO, JudgeConfig
from research_system.config import EMBEDDED_MODEL, ROLES, Config, ModelConfig
from research_system.models.catalog import listing_of

Writer = Sequence[ModelConfig]
"""The models that write an arm's reports, its main one first. Empty where they are unknown."""

_OF_THE_SERVER = {"api_base", "api_key_env", "input_price", "output_price", "context_tokens"}


class Choice(NamedTuple):
    config: JudgeConfig
    note: str
    """What to tell the user before the run."""


def writer_of(config: Config) -> Writer:
    """The pipeline's models."""
    models = [config.model_for(role) for role in ROLES]
    return sorted(models, key=lambda m: (m.name == EMBEDDED_MODEL, m.name != config.model.name))


def choose_judge(config: JudgeConfig, writers: Sequence[Writer]) -> Choice:
    """One judge for all arms. Its name is never `auto`."""
    copies = bool(writers) and all(
        writer and all(model.name == EMBEDDED_MODEL for model in writer) for writer in writers
    )
    if config.name == "lexical" and not copies:
        return Choice(
            config,
            "Warning: the judge, lexical, understands only copied sentences, so its scores are"
            " wrong for what a language model writes. Use --judge auto.",
        )
    if config.name != AUTO:
        return Choice(config, "")
    first = writers[0][0] if writers and writers[0] else None
    own: dict[str, object] = {}
    if config.card:
        name, why = read_card(config.card).judge, "as judge.card says"
    elif copies:
        name, why = "lexical", f"since {EMBEDDED_MODEL} only copies sentences"
    elif first and _is_hosted(first.name) and not _has_local_settings(config):
        name, why = first.name, "the first arm's model; --judge nli is free"
        if not config.api_base:
            own = first.model_dump(include=_OF_THE_SERVER - config.model_fields_set)
    else:
        name, why = "nli", "which runs on this machine and is free"
    return Choice(config.model_copy(update={"name": name, **own}), f"The judge is {name}, {why}.")


def _is_hosted(name: str) -> bool:
    """LiteLLM also lists models that one hosts oneself, at no price."""
    price = None if name.startswith("builtin/") else listing_of(name).price
    return bool(price and price.output)


def _has_local_settings(config: JudgeConfig) -> bool:
    local = {
        "support_threshold",
        "coverage_threshold",
        "nli_model",
        "large_nli_model",
        "ranker_model",
    }
    return bool(config.model_dump(include=local, exclude_defaults=True))
