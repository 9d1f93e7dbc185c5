"""From settings to a judge."""

from difflib import get_close_matches

from evals.judges.cards import find_card
from evals.judges.choice import choose_judge
from evals.judges.config import AUTO, LOCAL, JudgeConfig
from evals.judges.judge import Judge
from evals.judges.lexical import LexicalJudge
from evals.judges.nli.extra import require_extra
from research_system.errors import InputError


def load_judge(name_or_config: str | JudgeConfig = AUTO) -> Judge:
    """A judge that is ready to work. Raises `InputError` for a missing key, price or extra.

    Nothing is known here of who wrote the text, so `auto` is `nli`.
    """
    given = name_or_config
    config = given if isinstance(given, JudgeConfig) else JudgeConfig(name=given)
    config = choose_judge(config, []).config
    thresholds = _thresholds(config)
    if config.name == "lexical":
        return LexicalJudge(**thresholds)
    if config.name == "nli":
        require_extra()
        from evals.judges.nli.judge import NliJudge
        from evals.judges.nli.signals import Reader

        model = ", ".join(
            filter(None, (config.nli_model, config.second_reader, config.ranker_model))
        )
        return NliJudge(model=model, reader=Reader(config), **thresholds)
    if config.name.startswith("builtin/") or get_close_matches(config.name.lower(), (*LOCAL, AUTO)):
        raise InputError(
            f'the judge is "{config.name}"; use "lexical", "nli", "auto" or a LiteLLM model such as'
            " openai/gpt-6-luna."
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
