"""Judges: does this evidence support this claim, and does this report assert this fact?"""

from evals.judges.judge import CoverageItem, Judge, Judgment, SupportItem
from evals.judges.lexical.judge import LexicalJudge
from research_system.errors import InputError

__all__ = ["CoverageItem", "Judge", "Judgment", "LexicalJudge", "SupportItem", "load_judge"]


def load_judge(name: str = "lexical") -> Judge:
    if name != LexicalJudge.name:
        raise InputError(f'judge is "{name}"; use "{LexicalJudge.name}".')
    return LexicalJudge()
