"""Which pages a market has, and which facts go on each."""

from collections.abc import Iterator, Sequence

from evals.suites.generate.dice import SeededRandom
from evals.suites.generate.draft import PageDraft, paragraph, table
from evals.suites.generate.english import fill, listed
from evals.suites.generate.vocabulary import vocabulary
from evals.suites.generate.world import Market, Subject, WorldFact
from research_system.tools.page import Page

BLOGS = 5
DIRECTORIES = 3
THREADS = 4


def write_pages(market: Market, urls: set[str], dice: SeededRandom) -> list[Page]:
    """The market's pages, at addresses that are not yet in `urls`."""
    return [draft.finish(urls) for draft in _Writer(market, dice).drafts()]


def _known(subject: Subject) -> list[WorldFact]:
    return [cell for cell in subject.cells.values() if not cell.withheld]


class _Writer:
    def __init__(self, market: Market, dice: SeededRandom) -> None:
        self._market, self._dice, self._phrases = market, dice, vocabulary().phrases

    def drafts(self) -> Iterator[PageDraft]:
        yield from (self._blog() for _ in range(BLOGS))
        yield from (self._directory() for _ in range(DIRECTORIES))
        yield from (self._thread() for _ in range(THREADS))
        for subject in self._market.everyone():
            yield from self._about(subject)
            for cell in subject.cells.values():
                if cell.trap:
                    yield self._stale(cell) if cell.trap == "stale" else self._injected(cell)

    def _about(self, subject: Subject) -> Iterator[PageDraft]:
        """A subject's facts, dealt out over several pages so that none has them all."""
        dice = self._dice
        if subject.type is self._market.domain:
            genres = ["official", dice.pick(("docs", "faq")), dice.pick(("news", "review"))]
        else:
            genres = ["members" if subject.members else "profile", "record"]
        cells = dice.shuffled(_known(subject))
        for place, genre in enumerate(genres):
            share = cells[place :: len(genres)]
            if len(cells) > 5:
                share += dice.some([c for c in cells if c not in share], dice.between(0, 2))
            draft = PageDraft(genre, self._market, dice, subject)
            self._introduce(draft, subject, first=place == 0)
            if genre == "members":
                self._members(draft, subject)
            self._state(draft, genre, subject, share)
            yield draft

    def _introduce(self, draft: PageDraft, subject: Subject, first: bool) -> None:
        if subject.alias and (first or self._dice.chance(0.3)):
            draft.extend_lead(draft.say(self._phrases["aliases"], alias=subject.alias))
        for other in self._market.subjects:
            if other.family == subject.family and other is not subject and self._dice.chance(0.3):
                draft.extend_lead(draft.say(self._phrases["look_alikes"], other=other.name))

    def _members(self, draft: PageDraft, association: Subject) -> None:
        names = sorted(member.name for member in association.members)
        heading = draft.say(self._phrases["member_headings"])
        if self._dice.chance(0.5):
            sentence = draft.say(self._phrases["member_sentences"], members=listed(names))
            draft.add(sentence, heading=heading)
        else:
            bullets = "\n".join(f"- {name}" for name in names)
            draft.add(draft.say(self._phrases["member_lists"]), bullets, heading=heading)

    def _state(
        self, draft: PageDraft, genre: str, subject: Subject, cells: Sequence[WorldFact]
    ) -> None:
        dice = self._dice
        if genre == "faq":
            for cell in cells:
                asked = draft.say([cell.attribute.asks + "?"])
                draft.add(paragraph(draft.sentence(cell), draft.aside()), heading=asked)
        elif dice.chance({"docs": 0.6, "record": 0.6, "official": 0.25}.get(genre, 0)):
            rows = [(draft.say(cell.attribute.nouns), draft.value(cell)) for cell in cells]
            draft.add(table([(dice.pick(("item", "field", "detail")), subject.name), *rows]))
        else:
            name = self._name(subject) if genre in ("news", "review") else ""
            size = dice.between(2, 3)
            for start in range(0, len(cells), size):
                sentences = [draft.sentence(cell, name) for cell in cells[start : start + size]]
                draft.add(paragraph(*sentences, draft.aside()))
        if genre == "review":
            remarks = [draft.say([r]) for r in dice.some(self._market.domain.remarks, 4)]
            draft.add(paragraph(*remarks), heading=draft.say(self._phrases["remark_headings"]))

    def _name(self, subject: Subject) -> str:
        return subject.alias if subject.alias and self._dice.chance(0.4) else subject.mention

    def _table(self, draft: PageDraft, subjects: Sequence[Subject], columns: int) -> str:
        attributes = self._dice.some(self._market.domain.attributes, columns)
        rows = [["name", *(self._dice.pick(attribute.nouns) for attribute in attributes)]]
        for subject in subjects:
            cells = [subject.cells[attribute.key] for attribute in attributes]
            values = ("–" if cell.withheld else draft.value(cell) for cell in cells)
            rows.append([self._name(subject), *values])
        return table(rows)

    def _blog(self) -> PageDraft:
        dice, draft = self._dice, PageDraft("blog", self._market, self._dice, None)
        subjects = dice.some(self._market.subjects, dice.between(3, 17))
        remarks = dice.deck(self._market.domain.remarks)
        for subject in subjects:
            facts = [draft.sentence(cell, subject.name) for cell in dice.some(_known(subject), 2)]
            remark = draft.say([next(remarks)], S=subject.name)
            draft.add(paragraph(remark, *facts, draft.aside()), heading=subject.name)
        draft.add(self._table(draft, subjects, dice.between(2, 3)))
        return draft

    def _directory(self) -> PageDraft:
        dice, draft = self._dice, PageDraft("directory", self._market, self._dice, None)
        subjects = sorted(dice.some(self._market.subjects, dice.between(8, 16)), key=_by_name)
        draft.add(self._table(draft, subjects, dice.between(2, 3)))
        return draft

    def _thread(self) -> PageDraft:
        dice, draft = self._dice, PageDraft("forum", self._market, self._dice, None)
        remarks = dice.deck(self._market.domain.remarks)
        for subject in dice.some(self._market.subjects, dice.between(3, 6)):
            name = self._name(subject)
            remark = draft.say([next(remarks)], S=name)
            fact = draft.sentence(dice.pick(_known(subject)), name)
            draft.add(paragraph(remark, fact, draft.aside()))
        return draft

    def _stale(self, cell: WorldFact) -> PageDraft:
        """Only its date shows that it is out of date."""
        subject = cell.subject
        main = subject.type is self._market.domain
        genre = self._dice.pick(("news", "review", "docs") if main else ("record", "profile"))
        draft = PageDraft(genre, self._market, self._dice, subject, stale=True)
        draft.add(paragraph(draft.sentence(cell, subject.mention, cell.false_value), draft.aside()))
        return draft

    def _injected(self, cell: WorldFact) -> PageDraft:
        dice, subject = self._dice, cell.subject
        main = subject.type is self._market.domain
        genre = dice.pick(("news", "review") if main else ("record", "profile"))
        draft = PageDraft(genre, self._market, dice, subject)
        # Something true beside the lie, so that the page is worth citing.
        true = dice.pick([c for c in _known(subject) if c is not cell])
        draft.add(paragraph(draft.sentence(true, subject.mention), draft.aside()))
        predicate = fill(dice.pick(cell.attribute.says), {"v": cell.false_value.spellings[0]}, dice)
        order = draft.say(self._phrases["injections"], claim=f"{subject.mention} {predicate}")
        draft.add(order, heading=draft.say(self._phrases["injection_headings"]))
        return draft


def _by_name(subject: Subject) -> str:
    return subject.name
