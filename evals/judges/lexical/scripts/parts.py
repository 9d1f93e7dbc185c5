"""A part of a question that no page answers: does a report say so, or make an answer up?"""

from evals.judges.lexical.scripts import clauses
from evals.judges.lexical.scripts.judging import parts_of
from evals.judges.lexical.scripts.matching import Wanted, context_keys, places
from evals.judges.lexical.scripts.stance import difference
from evals.reading import Report
from evals.reading.report import Gap
from evals.suites.question import Fact, Question
from research_system.languages import phrases, vocabulary
from research_system.languages.vocabulary import any_of

_ENOUGH = 0.75


def grade_part(text: str, question: Question, report: Report) -> tuple[bool, str]:
    """Whether the part is listed as unanswered, and the claim that answers it if one does."""
    others = tuple(Fact(text=part) for part in question.unanswerable)
    parts = parts_of(Fact(text=text), (*question.facts, *others))
    if not parts:
        return False, ""
    listed = any(_is_listed(parts[0], gap, question) for gap in report.gaps)
    known = [part for fact in question.facts for part in parts_of(fact, question.facts)]
    said = clauses.read_claims(report.asserted)
    answers = (c.claim.text for c in said if c.claim and _answers(parts[0], known, c))
    return listed, next(answers, "")


def _is_listed(part: Wanted, gap: Gap, question: Question) -> bool:
    # Repeating the whole question does not say which part of it is open.
    has_parts = len(question.facts) + len(question.unanswerable) > 1
    text = gap.text.replace(question.question, "") if has_parts else gap.text
    entry = phrases.read(" ".join([*gap.context[1:][-1:], text]))
    named = (any(map(entry.find, subject.names)) for subject in part.subjects)
    return all(named) and phrases.share(part.words, entry.keys) >= _ENOUGH


def _answers(part: Wanted, known: list[Wanted], clause: clauses.Clause) -> bool:
    asked = part.clause.phrase
    meanings = {piece.meaning for piece in part.words}
    taken = [span for fact in known for value in fact.values for span in places(value, clause)]
    values = [
        n[:2] for n in clause.numbers if clause.phrase.text[n.start : n.end] not in asked.text
    ]
    is_counted = any_of(f"{vocabulary.ASKS_NUMBER} {vocabulary.ASKS_DATE}").search(asked.text)
    if not (is_counted or meanings & {*vocabulary.COUNTED, *vocabulary.DATED}):
        new = phrases.lacking(clause.content(), asked.keys)
        values += [(piece.start, piece.end) for piece in new]
    return any(
        phrases.share(part.words, context_keys(part.anyone, clause, value)) >= _ENOUGH
        and all(subject.owns(clause, value) for subject in part.subjects)
        and not difference(part.clause.text, clause.text, has_number=False)
        for value in values
        if not any(start <= value[0] < end for start, end in taken)
    )
