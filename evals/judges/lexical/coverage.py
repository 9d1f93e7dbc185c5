"""Does a report assert a fact?"""

from collections.abc import Iterator
from dataclasses import replace

from evals.judges.lexical import stance
from evals.judges.lexical.attributes import KNOWN, Wording, meaning, wording_around
from evals.judges.lexical.contradictions import contradiction, is_reversed, substitution
from evals.judges.lexical.facts import Target, Value
from evals.judges.lexical.statements import Statement, Text
from evals.judges.lexical.subjects import Subject, Who
from evals.judges.lexical.support import VETOED
from evals.judges.lexical.tokens import Span, keys, word_at

_MAX_RIVAL_VALUES = 1


def value_coverage(target: Target, report: Text) -> tuple[float, str]:
    """1 where every value is asserted of the right subject and attribute, and if not, why."""
    subject = in_text(target.subject, report)
    for value in target.values:
        faults = []
        for statement in report.statements:
            for span in value.find(statement):
                faults.append(_fault(target, subject, statement, span))
                if not faults[-1]:
                    break
            if faults and not faults[-1]:
                break
        if not faults:
            return 0.0, "the value is not in the report"
        if faults[-1]:
            return VETOED / 2, faults[0]
        if len(target.values) == 1 and _is_one_of_many(target, subject, value, report):
            return VETOED / 2, "the report gives several different values"
    return 1.0, ""


def in_text(subject: Subject, text: Text) -> Subject:
    """The subject, knowing which words this text writes in lower case."""
    return replace(subject, ordinary=subject.ordinary | text.lower_case)


def wording_of(subject: Subject, statement: Statement, span: Span) -> Wording:
    mentions = subject.mentions(statement.tokens, span)
    named = [(m.start, m.end) for m in mentions if m.who is not Who.STRANGER]
    return wording_around(statement, span, named)


def _fault(target: Target, subject: Subject, statement: Statement, span: Span) -> str:
    tokens, fact = statement.tokens, target.statement
    own = next((place for value in target.values for place in value.find(fact)), None)
    for test, fault in (
        (stance.is_denied, "the value is negated"),
        (stance.is_outdated, "the value is given as a former one"),
        (stance.is_guess, "the value is only a guess"),
        (stance.is_step, "the value is given as a change"),
    ):
        if test(tokens, span) and not (own and test(fact.tokens, own)):
            return fault
    if own and stance.is_denied(fact.tokens, own) and not stance.is_denied(tokens, span):
        return "the fact is a denial, and the report affirms it"
    if _differs_in_bound(statement, span, fact, own):
        return "the value is only a bound"
    if subject.names and not subject.owns(statement, span):
        return "the value is not said of this subject"
    if is_reversed(fact.tokens, tokens) and not stance.opposed(fact.keys, statement.keys):
        return "the report has the two parties the other way round"
    wording = wording_of(subject, statement, span)
    # "Jo Doe was born in Ely" is about Jo Doe, whatever heading it stands under.
    is_about_value = span[0] == statement.body and not tokens[span[0]].quantity and wording.wide
    is_unrelated = target.attribute.keys and not wording.wide & target.attribute.keys
    is_named = any(mention.who is Who.SELF for mention in subject.mentions(tokens, span))
    if is_about_value and is_unrelated and not is_named:
        return "the value is not said of this subject"
    is_number = tokens[span[0]].quantity is not None
    if (
        not target.attribute.fits(wording, is_number=is_number)
        or stance.has_other_letter(fact.tokens, tokens)
        or (not is_number and _has_own_name(target, subject, statement, span, wording))
    ):
        return "the value belongs to another attribute"
    if not subject.names:
        found = statement.keys | keys(token for title in statement.titles[-1:] for token in title)
        if 3 * len(target.attribute.keys & found) < len(target.attribute.keys):
            return "the value is said of something else"
    return ""


def _has_own_name(
    target: Target, subject: Subject, statement: Statement, span: Span, wording: Wording
) -> bool:
    """Whether another clause gives the attribute a name: "is based in Lima and sells in Oslo"."""
    wanted, near = target.attribute.keys & KNOWN, meaning(wording.near)
    if not near or near & target.attribute.keys:
        return False
    tokens = statement.tokens
    strangers = {m.start for m in subject.mentions(tokens, span) if m.who is Who.STRANGER}
    return any(
        token.key in wanted
        and index + 2 in strangers
        and word_at(tokens, index + 1) in ("in", "by", "at", "is")
        and any(t.word == "and" for t in tokens[min(index, span[0]) : max(index, span[0])])
        for index, token in enumerate(tokens)
    )


def _differs_in_bound(statement: Statement, span: Span, fact: Statement, own: Span | None) -> bool:
    if not statement.tokens[span[0]].quantity:
        return False
    given, wanted = (
        stance.bound(statement.tokens, span[0]),
        own and stance.bound(fact.tokens, own[0]),
    )
    if given and wanted:
        return given != wanted
    # "Up to 5" and "at least 5" state a limit of 5; "more than 5" rules 5 out.
    words = [token.word for token in statement.tokens[max(0, span[0] - 3) : span[0]]]
    is_strict = words[-1:] in (["than"], ["before"], ["after"]) and words[0] not in ("no", "not")
    return bool(given) and is_strict


def other_values(
    target: Target, subject: Subject, report: Text
) -> Iterator[tuple[Statement, Span]]:
    """The numbers of the same kind that a report gives for the same subject and attribute."""
    wanted = target.values[0].quantity
    for statement in report.statements if wanted else ():
        for index, token in enumerate(statement.tokens):
            quantity, span = token.quantity, (index, index + 1)
            alike = wanted and quantity and quantity.kind == wanted.kind
            is_other = alike and span not in target.values[0].find(statement)
            if is_other and not _fault(target, subject, statement, span):
                yield statement, span


def _is_one_of_many(target: Target, subject: Subject, value: Value, report: Text) -> bool:
    """Whether a report hedges its bets by saying the same thing with one number after another."""
    frames: dict[tuple[str, ...], set[str]] = {}
    own = []
    for statement in report.statements if value.quantity else ():
        for start, _ in value.find(statement):
            own.append(_frame(statement, start))
    shapes = {len(frame) for frame in own}
    rest = Text([s for s in report.statements if len(s.tokens) in shapes])
    for statement, (start, _) in other_values(target, subject, rest):
        if not (statement.claim and statement.claim.attributed):
            frames.setdefault(_frame(statement, start), set()).add(statement.tokens[start].word)
    return any(len(frames.get(frame, ())) > _MAX_RIVAL_VALUES for frame in own)


def _frame(statement: Statement, value: int) -> tuple[str, ...]:
    heading = " ".join(token.word for title in statement.context[-1:] for token in title)
    return tuple(heading if i == value else t.word for i, t in enumerate(statement.tokens))


def short_coverage(target: Target, report: Text) -> tuple[float, str]:
    """In "Acme supports recurring billing" every word counts, but the verb may be another."""
    fact, said = target.statement, target.attribute.keys
    subject = in_text(target.subject, report)
    words = [token for token in fact.tokens if token.key in said]
    has_verb = len(said) > 1 and words[0].word.endswith(("s", "ed")) if words else False
    needed = meaning(words[1:]) if has_verb else said
    spare = len(needed) // 4
    reason = "the report does not say this of this subject"
    for statement in report.statements:
        found = statement.keys | keys(token for title in statement.titles[-1:] for token in title)
        places = [index for index, token in enumerate(statement.tokens) if token.key in needed]
        if not places or len(needed - found) > spare:
            continue
        span = (places[0], places[0] + 1)
        if subject.owns(statement, span) and not stance.is_guess(statement.tokens, span):
            text = Text([statement])
            if not (fault := contradiction(fact, text) or substitution(fact, text)):
                return 1.0, ""
            reason = fault
    return 0.0, reason
