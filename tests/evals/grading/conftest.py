import pytest

from evals.judges import Judgment, LexicalJudge


class FailingJudge:
    """The lexical judge, except that it fails on any fact or claim that holds a given word."""

    name, version = "failing", "1"

    def __init__(self, word):
        self.word = word

    async def support(self, items):
        return self._fail([item.claim for item in items], await LexicalJudge().support(items))

    async def coverage(self, items):
        return self._fail([item.fact.text for item in items], await LexicalJudge().coverage(items))

    def _fail(self, texts, judgments):
        pairs = zip(texts, judgments, strict=True)
        return [Judgment(None, None) if self.word in text else good for text, good in pairs]


@pytest.fixture
def failing_on():
    return FailingJudge
