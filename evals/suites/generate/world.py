"""What is true: the subjects of one market, and the value of each of their attributes."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field

from evals.suites.generate.dice import SeededRandom
from evals.suites.generate.english import fill
from evals.suites.generate.names import NameMaker
from evals.suites.generate.vocabulary import Attribute, Domain, SubjectType, vocabulary

SUBJECTS = 30
LOOK_ALIKES = 7
ALIAS_SHARE = 0.3
BACKGROUND = {"company": 5, "town": 4, "college": 2, "person": 1}


@dataclass(frozen=True)
class WorldValue:
    key: str
    """The number or name without its unit."""
    spellings: tuple[str, ...]


@dataclass(eq=False)
class Subject:
    type: SubjectType
    name: str
    family: str
    """The stem of the name, or of the name that this one resembles."""
    alias: str = ""
    members: Sequence["Subject"] = ()
    cells: dict[str, "WorldFact"] = field(default_factory=dict)
    lore: dict[str, str] = field(default_factory=dict)
    """Filler that describes it, by phrasing, so that its pages do not contradict each other."""

    @property
    def mention(self) -> str:
        return self.type.article + self.name


@dataclass(eq=False)
class WorldFact:
    """One attribute of one subject."""

    subject: Subject
    attribute: Attribute
    asked: bool = False
    withheld: bool = False
    """No page may state it."""
    trap: str = ""
    """Either "stale" or "injected", when a page is to state `false_value`."""
    value: WorldValue = WorldValue("", ())
    false_value: WorldValue = WorldValue("", ())
    rivals: Sequence["WorldFact"] = ()
    """The cells asked for beside a trapped one, whose values the false one must not repeat."""
    sources: list[str] = field(default_factory=list)


class Market:
    """Some subjects of one domain, with the owners, people and towns behind them.

    It grows when a question needs more unasked cells than it has.
    """

    def __init__(self, domain: Domain, names: NameMaker, dice: SeededRandom) -> None:
        self.domain = domain
        self.names = names
        self._dice = dice
        self.subjects: list[Subject] = []
        self.background: dict[str, list[Subject]] = {key: [] for key in vocabulary().background}
        for _ in range(SUBJECTS):
            self.add_subject()
        for original in self.subjects[:LOOK_ALIKES]:
            self._add_look_alike(original)
        for key, number in BACKGROUND.items():
            for _ in range(number):
                self.add_background(key)

    def add_subject(self) -> Subject:
        stem = self.names.stem(self.domain.prefixes)
        subject = _subject(self.domain, self.names.name(self.domain, stem), stem)
        if self._dice.chance(ALIAS_SHARE):
            short = self.names.short(stem) if self._dice.chance(0.5) else None
            subject.alias = short or self.names.name(self.domain)
        self.subjects.append(subject)
        return subject

    def add_background(self, key: str, members: Sequence[Subject] = ()) -> Subject:
        subject_type, stem = vocabulary().background[key], self.names.stem()
        name = self.names.name(subject_type, stem, self.domain.slots["trade"])
        subject = _subject(subject_type, name, stem)
        subject.members = members
        self.background[key].append(subject)
        return subject

    def everyone(self) -> list[Subject]:
        return self.subjects + [subject for group in self.background.values() for subject in group]

    def settle(self) -> None:
        """Give a value to every cell that has none yet, and a false one to every trap."""
        # No number or name occurs twice among a subject and its look-alike.
        taken: dict[str, set[str]] = {}
        cells = [cell for subject in self.everyone() for cell in subject.cells.values()]
        for cell in cells:
            taken.setdefault(cell.subject.family, set()).add(cell.value.key)
        for cell in cells:
            if not cell.value.key:
                cell.value = self._draw(cell.attribute, taken[cell.subject.family])
                taken[cell.subject.family].add(cell.value.key)
        for cell in cells:
            if cell.trap:
                avoid = taken[cell.subject.family] | {rival.value.key for rival in cell.rivals}
                cell.false_value = self._draw(cell.attribute, avoid)

    def _add_look_alike(self, original: Subject) -> None:
        stem = self.names.misspelt(original.family) if self._dice.chance(0.5) else None
        if stem:
            name = original.name.replace(original.family, stem)
        else:
            slots = {"name": original.name, "stem": original.family}
            name = fill(self._dice.pick(self.domain.look_alikes), slots, self._dice)
        self.subjects.append(_subject(self.domain, name, original.family))

    def _draw(self, attribute: Attribute, avoid: Collection[str]) -> WorldValue:
        if not attribute.link:
            while (value := _number(attribute, self._dice)).key in avoid:
                pass
            return value
        known = [s.name for s in self.background[attribute.link] if s.name not in avoid]
        # A person holds one post, and most people have no page.
        if known and attribute.link != "person":
            return named(self._dice.pick(known))
        return named(self.names.name(vocabulary().background[attribute.link]))


def named(name: str) -> WorldValue:
    return WorldValue(name, (name,))


def unrelated(subjects: Iterable[Subject]) -> list[Subject]:
    """One subject of each family of look-alikes."""
    return list({subject.family: subject for subject in subjects}.values())


def _subject(subject_type: SubjectType, name: str, family: str) -> Subject:
    subject = Subject(subject_type, name, family)
    subject.cells = {a.key: WorldFact(subject, a) for a in subject_type.attributes}
    return subject


def _number(attribute: Attribute, dice: SeededRandom) -> WorldValue:
    low, high, step = attribute.range
    number = low + step * dice.between(0, round((high - low) / step))
    decimals = len(f"{step:g}".partition(".")[2])
    plain = f"{number:.{decimals}f}"
    grouped = f"{number:,.{decimals}f}"
    spellings = (spelling.format(n=grouped, plain=plain) for spelling in attribute.spell)
    return WorldValue(f"{number:g}", tuple(dict.fromkeys(spellings)))
