"""What there is to check in a calculation or a judgment, which no source states word for word.

A mark spares only the words that are an opinion, or a figure that code has worked out. Every other
figure, name and clause is checked as in any claim, so a mark cannot hide a false fact.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from evals.judges.values import Value, derivation, find_values
from evals.judges.words import capitalised, content_words
from evals.reading import ReadClaim
from research_system.arithmetic import calculation_fault, count_inputs, evaluate

_CLAUSE_END = re.compile(
    r"[;；]|(?<!\d):|,? (?:because|since|given(?: that)?|so|but|although|though|while|whereas)(?= )"
    r"|,? (?=(?:if|unless|provided|when) )|, (?:as|and|with|which|who|whose|where|yet)(?= )"
    r"| as(?= (?:its?|they|their) )|(?<=[a-z]), (?=[a-z])| [-–—] |[()]"
)
_CONDITION = re.compile(r"(?:if|unless|provided|when) ", re.I)
_OPINION = re.compile(
    r"\b(?:should|ought|recommend\w*|advis\w+|choose|pick|prefer\w*|opt for|go with|avoid|believe"
    r"|for you|^yes$|^no$|^(?:switch|use|buy|take|keep|stay|stick|move|go|start|hire|wait)|ideal"
    r"|trust|rely on|worth\w*|suit(?:s|ed|able)|fits?|makes? (?:\w+ )?sense|sensible|promising"
    r"|matters? (?:most|more|less)|(?:choice|option|candidate|bet|trade-?off|lesson|priority)s?"
    r"|(?:is|are|seems?|looks?) (?:\w+ ){0,2}(?:best|better|worse|worst|reliable|credible))\b"
    r"|\b(?:newer|older|(?:more|most) recent|official|primary|outdated)(?: [\w']+){0,3}"
    r" (?:pages?|sources?|documents?|one)\b|\b(?:is|are) (?:the )?(?:newer|more recent)$",
    re.I,
)
_INFERENCE = re.compile(
    r"\b(?:\w{3,}est|\w+er than|(?:high|low|larg|small|cheap|saf|strong|weak)er|more|most|less"
    r"|least|main(?:ly)?|only|similar|alike|differ\w*|same|lead|behind|runner-up|therefore|thus|hence"
    r"|suggests?|may|might|likely|probably|overall|still|yet)\b",
    re.I,
)
_COMPARISON = re.compile(r"\b(?:than|times|more|less|fewer|above|below|higher|lower)\b", re.I)
_ARITHMETIC = content_words("cost amount figure number rate percent percentage point about roughly")
_WORKED_OUT = re.compile(
    r"\b(?:total\w*|combin\w+|together|sum|overall|both|average|mean|times|ratio|fold|share|than"
    r"|differ\w+|gap|apart|more|less|fewer|would|comes? to|works? out|per|each|density|sav\w+"
    r"|equivalent|equals?|by|of (?:the|its|their|that)|(?:an?|per) (?:day|week|month|year)"
    r"|(?:dai|week|month|year)ly|annual\w*)\b|% of\b",
    re.I,
)


class Checked(NamedTuple):
    fault: str = ""
    """Why the claim is unsupported, whatever a judge would say."""
    facts: Sequence[str] = ()
    """Its clauses that have to follow from the evidence, for a judge that cannot tell which do."""
    inferences: Sequence[str] = ()
    """Those of `facts` that compare, conclude or work out, in the evidence's own terms.

    A local judge refuses the true ones with the false, so its refusal says nothing.
    """
    is_opinion: bool = False
    """It states nothing that a source could bear out."""


class Premises:
    """What a report's reasoning may use besides its sources."""

    def __init__(self, given: str, cited: Sequence[tuple[ReadClaim, str]]) -> None:
        """`given` is the question and the stated assumptions. `cited` has each claim's evidence."""
        self._given = given
        self._faults = {
            claim: calculation_fault(claim.formula, claim.text, quoted=evidence, given=given)
            for claim, evidence in cited
            if claim.formula
        }
        self._results = [abs(evaluate(c.formula)) for c, fault in self._faults.items() if not fault]
        # A reader is shown the dates of sources that disagree.
        self._dates = [v for c, _ in cited if c.attributed for v in find_values(c.text) if v.dates]

    def check(self, claim: ReadClaim, evidence: str) -> Checked:
        if fault := self._faults.get(claim) or next(self._strays(claim, evidence), ""):
            return Checked(fault)
        clauses = [own.strip(" .,") for own in _CLAUSE_END.split(claim.text)]
        # A name that an aside cuts off says nothing by itself.
        clauses = [own for own in clauses if self._says_something(own, evidence)]
        spared, inferences = [], []
        for own in clauses:
            if self._has_result(own) and not (claim.formula and count_inputs(claim.formula) < 2):
                new, every = self._new_words(own, evidence)
                is_plain = _WORKED_OUT.search(claim.text) and not _COMPARISON.search(own)
                if is_plain and 2 * new <= every:
                    spared.append(own)
                elif new <= max(1, every / 2):
                    inferences.append(own)
            elif claim.kind != "judgment":
                continue
            elif _is_opinion(own):
                # It may hold a figure of its source, which must then be said of the right thing.
                spared += [] if self._quotes_a_figure(own) else [own]
            elif _INFERENCE.search(own) and not self._quotes_a_figure(own):
                new, every = self._new_words(own, evidence)
                inferences += [own] if 2 * new <= every else []
        if not (spared or inferences):
            return Checked(facts=[claim.text])
        labels = [
            own for own in claim.text.split(": ")[:-1] if self._new_words(own, evidence)[0] < 2
        ]
        facts = [
            own for own in clauses if own not in spared and not (claim.formula and own in labels)
        ]
        is_opinion = not (facts or any(map(self._has_result, spared)))
        return Checked(facts=facts, inferences=inferences, is_opinion=is_opinion)

    @property
    def _asked(self) -> Sequence[Value]:
        return find_values(self._given)

    def _says_something(self, clause: str, evidence: str) -> bool:
        """Whether it is more than names, or than a phrase of the question such as "for a shop"."""
        rest = content_words(clause) - content_words(" ".join(capitalised(clause)))
        is_setting = re.match(r"(?:for|at|on|in|with|among|of|by) ", clause, re.I)
        if clause.startswith("your ") or (
            is_setting and rest <= content_words(f"{self._given} {evidence}")
        ):
            return not all(any(map(v.is_given_by, self._asked)) for v in find_values(clause))
        return bool(rest or find_values(clause) or _OPINION.search(clause))

    def _new_words(self, clause: str, evidence: str) -> tuple[int, int]:
        """How many of its words bring in new matter, and how many could have."""
        names = content_words(" ".join(capitalised(clause)))
        own = content_words(_WORKED_OUT.sub("", _INFERENCE.sub("", clause))) - names - _ARITHMETIC
        return len(own - content_words(f"{self._given} {evidence}")), len(own)

    def _strays(self, claim: ReadClaim, evidence: str) -> Iterator[str]:
        """The figures and names that come from nowhere."""
        quoted = find_values(evidence)
        known = [*quoted, *self._asked, *self._dates, *find_values(claim.formula)]
        for value in find_values(claim.text):
            is_known = value.loose or any(map(value.is_stated_by, known)) or self._is_result(value)
            if not (is_known or derivation(value, claim.text, quoted)):
                yield f'"{value.text}" is not in the evidence, and is not worked out from it'
        words = content_words(" ".join([evidence, self._given]))
        opening = re.match(r"\W*\w+", claim.text.rpartition(": ")[2])
        for name in " ".join(capitalised(claim.text.rpartition(": ")[2])).split():
            if not (content_words(name) <= words or (opening and name in opening[0])):
                yield f'"{name}" is not in the evidence'

    def _is_result(self, value: Value) -> bool:
        scales = (1, -1, 100, -100) if value.kind == "percent" else (1, -1)
        return any(
            value.is_given_as(result * scale, converted=True)
            for result in self._results
            for scale in scales
        )

    def _has_result(self, clause: str) -> bool:
        return any(map(self._is_result, find_values(clause)))

    def _quotes_a_figure(self, clause: str) -> bool:
        own = (v for v in find_values(clause) if not (v.loose or v.dates or self._is_result(v)))
        return any(not any(map(value.is_given_by, self._asked)) for value in own)


def _is_opinion(clause: str) -> bool:
    return bool(_CONDITION.match(clause) or _OPINION.search(clause))
