"""From settings to a judge."""

from difflib import get_close_matches
from importlib.util import find_spec

from evals.judges.cards import find_card
from evals.judges.config import JudgeConfig
from evals.judges.judge import Judge
from evals.judges.lexical import LexicalJudge
from research_system.errors import InputError

_LOCAL = ("lexical", "nli")


def load_judge(name_or_config: str | JudgeConfig = "lexical") -> Judge:
    """A judge that is ready to work. Raises `InputError` for a missing key, price or extra."""
    given = name_or_config
    config = given if isinstance(given, JudgeConfig) else JudgeConfig(name=given)
    thresholds = _thresholds(config)
    if config.name == "lexical":
        return LexicalJudge(**thresholds)
    if config.name == "nli":
        if not (find_spec("torch") and find_spec("transformers")):
            raise InputError(
                'The judge nli needs the extra "local". In a clone: pip install ".[local]".'
            )
        from evals.judges.nli.judge import NliJudge
        from evals.judges.nli.reader import Reader

        model = f"{config.nli_model}, {config.ranker_model}"
        return NliJudge(model=model, reader=Reader(config), **thresholds)
    if config.name.startswith("builtin/") or get_close_matches(config.name.lower(), _LOCAL):
        raise InputError(
            f'the judge is "{config.name}"; use "lexical", "nli" or a LiteLLM model such as'
            " openai/gpt-4o-mini."
        )
    if thresholds:
        raise InputError(f"{config.name} answers yes or no; leave out judge.{min(thresholds)}.")
    from evals.judges.llm.judge import LlmJudge

    return LlmJudge(config)


def _thresholds(config: JudgeConfig) -> dict[str, float]:
    """Those that were set, or else those of the user's card. The judge has its own for the rest."""
    card = find_card(config) if config.card else None
    fitted = {f"{task}_threshold": of.threshold for task, of in card.tasks.items()} if card else {}
    chosen = {
        key: getattr(config, key) or fitted.get(key)
        for key in ("support_threshold", "coverage_threshold")
    }
    return {key: value for key, value in chosen.items() if value is not None}
