"""Judges: does this evidence support this claim, and does this report assert this fact?"""

from evals.judges.catalog import load_judge
from evals.judges.config import JudgeConfig, judge_config
from evals.judges.judge import CoverageItem, Judge, Judgment, SupportItem
from evals.judges.lexical import LexicalJudge

__all__ = [
    "CoverageItem",
    "Judge",
    "JudgeConfig",
    "Judgment",
    "LexicalJudge",
    "SupportItem",
    "judge_config",
    "load_judge",
]
