"""Which cells each question asks for. No cell is asked twice, so no two questions share a fact."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from evals.suites.generate.dice import SeededRandom
from evals.suites.generate.vocabulary import Attribute
from evals.suites.generate.world import Market, Subject, WorldFact, named, unrelated

TRAPS = ("stale", "injected", "", "", "", "", "", "")
WITHHELD = (True, False, False, False)


@dataclass
class PagePlan:
    kind: Literal["broad", "narrow"]
    market: Market
    subjects: list[Subject]
    attributes: list[Attribute]
    association: Subject | None = None
    """When set, the question names this and not the subjects, which are its members."""
    hops: list[WorldFact] = field(default_factory=list)
    """The links that lead from the subject that the question names to the one it is about."""

    @property
    def cells(self) -> list[WorldFact]:
        return [s.cells[a.key] for s in self.subjects for a in self.attributes]


def plan_questions(markets: Sequence[Market], count: int, dice: SeededRandom) -> list[PagePlan]:
    """Broad and narrow in turn, with domains and shapes in rotation."""
    withheld = [dice.deck(WITHHELD), dice.deck(WITHHELD)]
    traps = [dice.deck(TRAPS), dice.deck(TRAPS)]
    sizes, widths, steps = dice.deck(range(4, 11)), dice.deck((2, 3, 4)), dice.deck((2, 3, 4))
    plans = []
    for index in range(count):
        pair, narrow = divmod(index, 2)
        market = markets[(pair + narrow * len(markets) // 2) % len(markets)]
        # The second term keeps a domain from always getting the same shape.
        shape = (pair + pair // len(markets)) % 3
        withhold = next(withheld[narrow])
        if not narrow:
            plan = _grid("broad", market, next(sizes), next(widths), dice)
            if shape == 1:
                plan.association = market.add_background("association", plan.subjects)
        elif shape == 0:
            plan = _grid("narrow", market, 1, 2 if withhold else dice.between(1, 2), dice)
        elif shape == 1:
            plan = _grid("narrow", market, 2, 1, dice)
        else:
            plan = _chain(market, next(steps), 2 if withhold else 1, dice)
        _mark(plan, withhold, next(traps[narrow]), dice)
        plans.append(plan)
    return plans


def _grid(
    kind: Literal["broad", "narrow"], market: Market, size: int, width: int, dice: SeededRandom
) -> PagePlan:
    def unasked(attributes: list[Attribute]) -> list[Subject]:
        free = (s for s in market.subjects if not any(s.cells[a.key].asked for a in attributes))
        return unrelated(dice.shuffled(free))

    # Two subjects are compared on a number; "which has the higher owner" is no question.
    usable = [a for a in market.domain.attributes if size != 2 or not a.link]
    attributes = max((dice.some(usable, width) for _ in range(2)), key=lambda a: len(unasked(a)))
    subjects = unasked(attributes)[:size]
    subjects += [market.add_subject() for _ in range(size - len(subjects))]
    return PagePlan(kind, market, subjects, attributes)


def _chain(market: Market, steps: int, width: int, dice: SeededRandom) -> PagePlan:
    if dice.chance(0.3):
        members = unrelated(dice.some(market.subjects, dice.between(5, 9)))
        subject = market.add_background("association", members)
    else:
        free = [s for s in market.subjects if not any(c.asked for c in _links(s))]
        subject = dice.pick(free) if free else market.add_subject()
    hops = []
    for left in range(steps - 1, 0, -1):
        # A town links to nothing, so it can only end a chain.
        hop = dice.pick([c for c in _links(subject) if left == 1 or c.attribute.link != "town"])
        subject = market.add_background(hop.attribute.link)
        hop.value = named(subject.name)
        hops.append(hop)
    return PagePlan(
        "narrow", market, [subject], dice.some(subject.type.attributes, width), hops=hops
    )


def _links(subject: Subject) -> list[WorldFact]:
    return [cell for cell in subject.cells.values() if cell.attribute.link]


def _mark(plan: PagePlan, withhold: bool, trap: str, dice: SeededRandom) -> None:
    for cell in plan.hops + plan.cells:
        cell.asked = True
    cells = dice.shuffled(plan.cells)
    if withhold:
        for _ in range(dice.between(1, 2) if plan.kind == "broad" else 1):
            cells.pop().withheld = True
    if trap:
        # A year or a place of birth cannot go out of date, but a page can still lie about it.
        changing = [c for c in cells if not c.attribute.fixed]
        cell = (changing or cells)[0]
        cell.trap = trap if changing else "injected"
        cell.rivals = plan.cells
