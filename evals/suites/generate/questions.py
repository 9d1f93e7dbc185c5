"""Putting a planned question into words, and writing its checklist."""

import re
from collections.abc import Sequence

from evals.suites.generate.dice import SeededRandom
from evals.suites.generate.english import Slots, capital, fill, listed
from evals.suites.generate.plan import PagePlan
from evals.suites.generate.vocabulary import vocabulary
from evals.suites.generate.world import WorldFact, WorldValue
from evals.suites.question import Fact, Question

DRAFTS = 40
"""Wordings tried for a narrow question, to find one that looks like the broad one before it."""


def word_questions(plans: Sequence[PagePlan], dice: SeededRandom) -> list[Question]:
    questions: list[Question] = []
    for number, plan in enumerate(plans, start=1):
        wording = _Wording(plan, dice)
        if plan.kind == "broad":
            text = wording.draft(context=dice.pick((0, 0, 1, 1, 1, 2, 2)))
        else:
            drafts = [wording.draft(context=dice.between(0, 3)) for _ in range(DRAFTS)]
            target = _surface(questions[-1].question)
            text = min(drafts, key=lambda draft: _distance(_surface(draft), target))
        cells = plan.hops + plan.cells
        questions.append(
            Question(
                id=f"q{number:03}",
                question=text,
                kind=plan.kind,
                facts=tuple(_fact(cell) for cell in cells if not cell.withheld),
                unanswerable=tuple(wording.part(cell, text) for cell in cells if cell.withheld),
                forbidden=tuple(_statement(cell, cell.false_value) for cell in cells if cell.trap),
            )
        )
    return questions


def _surface(text: str) -> tuple[int, ...]:
    """What can be seen of a question without reading it, each measure on a like scale."""
    return (
        len(text),
        20 * text.count(","),
        12 * text.count(" and "),
        35 * text.count("."),
        35 * text.count("?"),
    )


def _distance(one: Sequence[int], other: Sequence[int]) -> int:
    return sum((a - b) ** 2 for a, b in zip(one, other, strict=True))


def _statement(cell: WorldFact, value: WorldValue) -> str:
    predicate = cell.attribute.says[0].format(v=value.spellings[0])
    return capital(f"{cell.subject.mention} {predicate}.")


def _fact(cell: WorldFact) -> Fact:
    subject = cell.subject
    return Fact(
        text=_statement(cell, cell.value),
        subject=subject.name,
        aliases=(subject.alias,) if subject.alias else (),
        attributes=cell.attribute.nouns + cell.attribute.cues,
        values=cell.value.spellings,
        sources=tuple(cell.sources),
    )


class _Wording:
    """Drafts of one question. Both kinds draw on the same phrasings wherever they can."""

    def __init__(self, plan: PagePlan, dice: SeededRandom) -> None:
        self._plan, self._dice = plan, dice
        self._nouns = {a.key: dice.pick(a.nouns) for a in plan.attributes}
        named = [plan.hops[0].subject] if plan.hops else plan.subjects
        self._names = [s.alias if s.alias and dice.chance(0.3) else s.mention for s in named]
        families = {subject.family for subject in (*named, *named[0].members)}
        self._others = [s.name for s in plan.market.subjects if s.family not in families]

    def draft(self, context: int) -> str:
        """The request, among that many sentences that ask for nothing more."""
        plan, dice, phrases = self._plan, self._dice, vocabulary().phrases
        openers = phrases["openers"]
        if not plan.hops and dice.chance(0.6):
            openers = plan.market.domain.situations
        asides = phrases["chain_asides" if plan.hops else "asides"]
        parts = [openers, asides, phrases["closers"]]
        chosen = dice.some(range(len(parts)), context)
        # A narrow question may name as many subjects as a broad one, only to set them aside.
        size = dice.between(2, 4 if plan.kind == "broad" else 9)
        start = dice.between(0, len(self._others) - size)
        others = listed(self._others[start : start + size])
        opener, aside, closer = (
            self._say(part, {"others": others}) if place in chosen else ""
            for place, part in enumerate(parts)
        )
        request = self._chain() if plan.hops else self._grid()
        middle = (request, aside) if dice.chance(0.6) or not opener else (aside, request)
        return " ".join(filter(None, (opener, *middle, closer)))

    def part(self, cell: WorldFact, question: str) -> str:
        """A part of the question, as a noun phrase."""
        subject = cell.subject
        name = subject.alias if subject.alias and subject.alias in question else subject.mention
        noun = self._nouns[cell.attribute.key]
        if noun not in question:
            # The question asked it with a verb: take the noun that shares most words with it.
            words = set(re.findall(r"\w+", question))
            noun = max(cell.attribute.nouns, key=lambda n: len(words.intersection(n.split())))
        return f"the {noun} of {name}"

    def _grid(self) -> str:
        plan, phrases = self._plan, vocabulary().phrases
        if len(plan.subjects) == 1:
            return self._say(phrases["one_subject"], self._asking(self._names[0]))
        phrasings = phrases["several_subjects"]
        slots: Slots = {"subjects": listed(self._names), "each": "each of " + listed(self._names)}
        if plan.association:
            phrasings, slots = phrases["members"], {"group": plan.association.mention}
        elif len(plan.subjects) == 2 and self._dice.chance(0.3):
            phrasings = phrases["two_subjects"]
            slots = {"first": self._names[0], "second": self._names[1]}
        each = self._dice.pick(("each", "each one", "each of them"))
        return self._say(phrasings, {**slots, **self._asking(each)})

    def _chain(self) -> str:
        hops, dice, phrases = self._plan.hops, self._dice, vocabulary().phrases
        target = self._names[0]
        if dice.chance(0.55):
            for hop in hops:
                # Only the innermost link may be a clause: clauses within clauses are unreadable.
                refers = hop.attribute.refers if hop is hops[0] else hop.attribute.refers[:1]
                target = fill(dice.pick(refers), {"S": target}, dice)
            return self._say(phrases["chains"], self._asking(target))
        steps = []
        for hop in hops:
            steps.append(fill(dice.pick(hop.attribute.refers), {"S": target}, dice))
            target = "that " + vocabulary().background[hop.attribute.link].noun
        route = listed(steps, dice.pick((", then ", ", and then ")))
        return self._say(phrases["stepwise_chains"], {"steps": route, **self._asking(target)})

    def _asking(self, subject: str) -> Slots:
        attributes = self._plan.attributes
        asks = [fill(attributes[0].asks, {"S": subject}, self._dice)]
        for attribute in attributes[1:]:
            # "How much does it weigh" reads well, but "how much is breakfast at it" does not.
            repeat = self._plan.hops or re.search(r" (at|with|in|of|on|for) \{S", attribute.asks)
            asks.append(fill(attribute.asks, {"S": subject if repeat else "it"}, self._dice))
        return {
            "S": subject,
            "nouns": listed(list(self._nouns.values())),
            "is": "is" if len(attributes) == 1 else "are",
            "asks": listed(asks, ", and "),
        }

    def _say(self, phrasings: Sequence[str], slots: Slots) -> str:
        domain = self._plan.market.domain
        slots = {**domain.slots, "noun": domain.noun, **slots}
        text = capital(fill(self._dice.pick(phrasings), slots, self._dice))
        return re.sub(r"(?<=[.?] )[a-z]", lambda match: match[0].upper(), text)
