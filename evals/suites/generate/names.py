"""Made-up names, none of which is given out twice."""

from collections.abc import Sequence
from itertools import count

from evals.suites.generate.dice import SeededRandom
from evals.suites.generate.english import fill
from evals.suites.generate.vocabulary import SubjectType, vocabulary


class NameMaker:
    def __init__(self, dice: SeededRandom) -> None:
        self._dice = dice
        self._phrases = vocabulary().phrases
        self._taken: set[str] = set()

    def stem(self, prefixes: Sequence[str] = ()) -> str:
        """A new word. Words grow longer as the short ones run out."""
        pick, phrases = self._dice.pick, self._phrases
        attempts = count()
        while True:
            attempt = next(attempts)
            start = pick(prefixes if prefixes and attempt < 2 else phrases["name_starts"])
            middle = "".join(pick(phrases["name_middles"]) for _ in range((attempt + 2) // 4))
            end = pick(phrases["name_ends"])
            if (start + middle)[-1] != end[0] and self._claim(word := start + middle + end):
                return word

    def name(self, subject_type: SubjectType, stem: str = "", trade: Sequence[str] = ()) -> str:
        slots = {"stem": stem or self.stem(), "first": self._phrases["first_names"], "trade": trade}
        return fill(self._dice.pick(subject_type.names), slots, self._dice)

    def misspelt(self, stem: str) -> str | None:
        """A new word that differs from this one in one vowel."""
        variants = [
            stem[:place] + vowel + stem[place + 1 :]
            for place in range(3, len(stem) - 1)
            if stem[place] in "aeiou"
            for vowel in "aeio"
        ]
        return next(filter(self._claim, self._dice.shuffled(variants)), None)

    def short(self, stem: str) -> str | None:
        """A new abbreviation, such as PYLN."""
        consonants = (letter for letter in stem[1:].upper() if letter not in "AEIOU")
        letters = "".join(dict.fromkeys((stem[0], *consonants)))[:4]
        return letters if len(letters) == 4 and self._claim(letters) else None

    def _claim(self, word: str) -> bool:
        free = word.lower() not in self._taken
        self._taken.add(word.lower())
        return free
