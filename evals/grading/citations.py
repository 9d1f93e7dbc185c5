"""Citation precision: does what a claim cites support it?"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from evals.grading.cited_pages import CitedPages
from evals.grading.evidence import Quote
from evals.grading.kinds import Checked, Premises
from evals.grading.repeats import Statement, distinct
from evals.grading.sources import CitedText
from evals.judges import Judge, Judgment, SupportItem
from evals.judges.config import LOCAL
from evals.reading import ReadClaim, read_report
from evals.reading.cues import ASSUMPTIONS, split_attribution
from research_system.tools.page import Page

_BEFORE_CHARS = 1_000
_BEYOND_THE_JUDGE = Judgment(None, None, "a local judge cannot weigh this inference")


@dataclass(frozen=True)
class ClaimResult:
    claim: str
    urls: tuple[str, ...]
    evidence: str
    """What the judge was shown. Empty where there was nothing to show, and it was not asked."""
    judgment: Judgment
    context: tuple[str, ...] = ()
    """The headings and lead-ins that the claim stands under."""
    before: str = ""
    """The earlier sentences of its paragraph."""


@dataclass(frozen=True)
class CitationGrade:
    """The properties that share a name with a column of `scores.csv` are that column."""

    claim_results: tuple[ClaimResult, ...]
    """One for each cited claim, however often the report makes it."""
    uncited: tuple[str, ...]
    quotes: int | None
    absent: tuple[Quote, ...]
    usd: float = 0.0
    """What the judge cost."""
    judge_failed: bool = False
    """Whether it gave no verdict on something that it was asked."""
    claims_opinion: int = 0
    """Judgments and calculations with nothing that the judge can check; no part of precision."""

    @property
    def claims_cited(self) -> int:
        return len(self.claim_results)

    @property
    def claims_supported(self) -> int:
        return sum(result.judgment.supported is True for result in self.claim_results)

    @property
    def claims_unsupported(self) -> int:
        return sum(result.judgment.supported is False for result in self.claim_results)

    @property
    def claims_unjudged(self) -> int:
        return sum(result.judgment.supported is None for result in self.claim_results)

    @property
    def claims_uncited(self) -> int:
        return len(self.uncited)

    @property
    def quotes_absent(self) -> int | None:
        return None if self.quotes is None else len(self.absent)

    @property
    def citation_precision(self) -> float | None:
        judged = self.claims_cited - self.claims_unjudged
        return self.claims_supported / judged if judged else None


async def grade_citations(
    markdown: str,
    quotes: Sequence[Quote] | None,
    pages: Mapping[str, Page] | None,
    judge: Judge,
    *,
    sources: Sequence[CitedText] = (),
    had_only_pages: bool = True,
    question: str = "",
) -> CitationGrade:
    """Judge each cited claim of a report against all that it cites, taken together.

    `quotes` is None for a system that offers none, and `pages` where there are none. `sources` are
    texts that the report brought, and are looked at first. A citation of any other page is
    unsupported if the system `had_only_pages`, and otherwise unjudged. A calculation or a judgment
    may also draw on the `question`.
    """
    claims = read_report(markdown).claims
    library = CitedPages(pages, sources, quotes or (), had_only_pages=had_only_pages)
    placed = list(_with_earlier_sentences(claims))
    cited = [(c, before, library.evidence(c, before)) for c, before in placed if c.cited]
    assumed = [c for c in claims if not c.cited and any(map(ASSUMPTIONS.fullmatch, c.context))]
    given = " ; ".join(filter(None, [question, *(claim.text for claim in assumed)]))
    premises = Premises(given, [(claim, evidence.text) for claim, _, evidence in cited])
    checks = [
        premises.check(claim, evidence.text) if claim.kind != "fact" and evidence.text else None
        for claim, _, evidence in cited
    ]
    items = [
        _items(claim, before, evidence.text, checked, given, judge)
        for (claim, before, evidence), checked in zip(cited, checks, strict=True)
    ]
    asked = list(dict.fromkeys(item for own in items for item in own))
    answers = dict(zip(asked, await judge.support(asked) if asked else [], strict=True))
    results, opinions = [], set()
    for (claim, before, evidence), checked, own in zip(cited, checks, items, strict=True):
        judgment = evidence.verdict(_weakest({item: answers[item] for item in own}, checked))
        if judgment is _BEYOND_THE_JUDGE or (checked and checked.is_opinion and judgment.supported):
            opinions.add(claim.text)
        else:
            text = _as_marked(claim)
            results.append(
                ClaimResult(text, claim.urls, evidence.text, judgment, claim.context, before)
            )
    bare = [(c, before) for c, before in placed if not c.cited and c not in assumed]
    uncited = [Statement(claim.text, claim.context, before) for claim, before in bare]
    return CitationGrade(
        claim_results=tuple(results[at] for at in distinct(list(map(_statement, results)))),
        uncited=tuple(uncited[at].text for at in distinct(uncited)),
        quotes=None if quotes is None else len(quotes),
        absent=tuple(quote for quote in quotes or () if library.excerpt(quote) is None),
        usd=sum(answer.usd for answer in answers.values()),
        judge_failed=any(answer.supported is None for answer in answers.values()),
        claims_opinion=len(opinions),
    )


def _items(
    claim: ReadClaim, before: str, evidence: str, checked: Checked | None, given: str, judge: Judge
) -> list[SupportItem]:
    """What the judge is asked about a claim."""
    whole = SupportItem(split_attribution(claim.text)[1], evidence, claim.context, before)
    if checked is None or checked.fault:
        return [whole] if evidence and not checked else []
    if judge.name not in LOCAL:
        context = (given, *claim.context) if given else claim.context
        return [replace(whole, claim=_as_marked(claim), context=context, kind=claim.kind)]
    # What comes before a clause says who "it" is.
    return [
        replace(whole, claim=fact, before=f"{before} {claim.text.partition(fact)[0]}".strip())
        for fact in checked.facts
    ]


def _weakest(answers: Mapping[SupportItem, Judgment], checked: Checked | None) -> Judgment | None:
    """None where there was no evidence to ask about."""
    if checked and not answers:
        return Judgment(not checked.fault, float(not checked.fault), checked.fault)
    inferences, order = checked.inferences if checked else (), (False, None, True)
    verdicts = (
        _BEYOND_THE_JUDGE if item.claim in inferences and not answer.supported else answer
        for item, answer in answers.items()
    )
    return min(verdicts, key=lambda own: (order.index(own.supported), own.score or 0), default=None)


def _as_marked(claim: ReadClaim) -> str:
    if claim.formula:
        return f"{claim.text} (calculated: {claim.formula})"
    return f"{claim.text} (judgment)" if claim.kind == "judgment" else claim.text


def _statement(result: ClaimResult) -> Statement:
    supported = result.judgment.supported
    return Statement(result.claim, result.context, result.before, result.evidence, supported)


def _with_earlier_sentences(claims: Sequence[ReadClaim]) -> Iterator[tuple[ReadClaim, str]]:
    """Each claim with the last few sentences before it in its paragraph, list item or row."""
    for _, block in groupby(claims, key=lambda claim: claim.block):
        earlier: list[str] = []
        for claim in block:
            yield claim, " ".join(earlier)
            earlier.append(claim.text)
            while len(earlier) > 1 and sum(map(len, earlier)) > _BEFORE_CHARS:
                del earlier[0]
