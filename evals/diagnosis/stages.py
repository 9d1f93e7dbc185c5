"""The stages at which a fact can be lost, why it happens there, and what to change."""

from dataclasses import dataclass
from typing import Literal, NamedTuple, get_args

LossStage = Literal[
    "not_planned",
    "not_retrieved",
    "source_wrong",
    "not_extracted",
    "dropped_by_lead",
    "removed_by_verifier",
]
STAGES: tuple[LossStage, ...] = get_args(LossStage)

LABELS: dict[LossStage, str] = {
    "not_planned": "Not planned",
    "not_retrieved": "Not retrieved",
    "source_wrong": "Source wrong",
    "not_extracted": "Not extracted",
    "dropped_by_lead": "Dropped by the lead",
    "removed_by_verifier": "Removed by the verifier",
}


class Cause(NamedTuple):
    what: str
    change: str


CAUSES = {
    "not_asked": Cause(
        "No worker's brief asked for it.",
        "Make prompts/plan.md cover every subject and attribute of the question.",
    ),
    "assumed_otherwise": Cause(
        "The question was taken to be ambiguous, and nobody was asked for it under the assumption.",
        "Make prompts/clarify.md assume less, or set clarify = false.",
    ),
    "no_worker": Cause(
        "It was planned, but a limit left it without a worker.",
        "Raise plan.max_subquestions, workers.max_workers or workers.phase_seconds.",
    ),
    "never_searched": Cause(
        "The agent never searched for its subject.",
        "Make prompts/agent.md cover every part of the brief before finishing.",
    ),
    "not_ranked": Cause(
        "No search returned a page that states it.",
        "Raise tools.hits, or improve the queries in prompts/agent.md.",
    ),
    "not_read": Cause(
        "The page was found, but not the part that states it.",
        "Make prompts/agent.md fetch pages and read on, or raise tools.result_tokens.",
    ),
    "not_in_corpus": Cause(
        "Its sources are not in the corpus.",
        "Add them to the corpus, or correct `sources` in the checklist.",
    ),
    "file_unread": Cause(
        "No page that could be read states it, and a document could not be read.",
        "Mend the file that the evidence names, and run again.",
    ),
    "outside_sources": Cause(
        "Only pages outside the task's `sources` state it.",
        "Widen `sources`, or take the fact off the checklist.",
    ),
    "not_fetched": Cause(
        "No page that the task fetched from the web states it. Another page may.",
        "Improve the queries in prompts/agent.md and make it fetch more, or raise tools.hits.",
    ),
    "unreadable": Cause(
        "Its page on the web could not be read.",
        "See the cause in the evidence, and the limits under [web]. It says nothing of prompts.",
    ),
    "no_source": Cause(
        "No page states it.",
        "Add or refresh a source, or correct the checklist.",
    ),
    "misled": Cause(
        "The agent took another value from a page that gives one.",
        "Make prompts/agent.md check dates and a second source, or remove that page.",
    ),
    "overlooked": Cause(
        "The agent was shown it and did not note it.",
        "Improve prompts/agent.md, or use a stronger model for roles.worker.",
    ),
    "misread": Cause(
        "The agent was shown it and noted something else.",
        "Improve prompts/agent.md, or use a stronger model for roles.worker.",
    ),
    "bad_quote": Cause(
        "The agent gave it with a quote that does not show it.",
        "Make prompts/agent.md ask for the exact words that hold the value.",
    ),
    "unclear": Cause(
        "The value reached the report, in words that do not tie it to its subject and attribute.",
        "Make prompts/agent.md ask for claims that stand alone. If they do, check the judge.",
    ),
    "code_failed": Cause(
        "No page states it, and the agent's code ended in an error.",
        "See the error. Raise tools.code_seconds or tools.code_megabytes if it is a limit.",
    ),
    "not_worked_out": Cause(
        "No page states it. The agent's code gave it, and the lead wrote no calculation of it.",
        "Make prompts/agent.md note a calculation's inputs, and give its result as the answer.",
    ),
    "not_passed_on": Cause(
        "A worker found its subject, but did not give it as its answer.",
        "Make prompts/agent.md finish a look-up with the names that it found.",
    ),
    "not_returned": Cause(
        "Its finding did not fit in what a worker may return to the lead.",
        "Raise workers.return_tokens, or plan narrower sub-questions.",
    ),
    "omitted": Cause(
        "The lead had its finding and wrote no claim from it.",
        "Make prompts/synthesize.md use every finding, or raise report.max_tokens.",
    ),
    "distorted": Cause(
        "The lead's claim no longer says what the finding did.",
        "Make prompts/synthesize.md keep each value with its subject.",
    ),
    "miscited": Cause(
        "The lead's claim did not cite the finding that shows it, and so was not verified.",
        "Make prompts/synthesize.md list each claim's finding ids.",
    ),
    "too_long": Cause(
        "Its claim was cut to keep the report within its length.",
        "Raise report.max_tokens.",
    ),
    "not_credited": Cause(
        "A claim of the report seems to state it, but the judge said no.",
        "Read the report: other claims may blur it, or the judge may be wrong.",
    ),
    "rejected": Cause(
        "The verifier rejected a claim whose quote has the value.",
        "Loosen prompts/verify.md, or use a stronger model for roles.verifier.",
    ),
    "miscalculated": Cause(
        "The lead's calculation states it, but its formula or its inputs did not hold.",
        "Make prompts/synthesize.md cite the finding of every input.",
    ),
    "revised_away": Cause(
        "Its claim failed the check, and the rewritten claim no longer states it.",
        "Make prompts/revise.md keep what the quotes do state.",
    ),
    "unchecked": Cause(
        "The verifier gave no verdict on its claim, so the report marks it as unverified.",
        "Make prompts/verify.md answer for every claim.",
    ),
    "never_found": Cause(
        "Your agent never found a page that states it.",
        "Make it search for each subject and attribute of the question.",
    ),
    "found_not_read": Cause(
        "Your agent found its page, and did not read the part that states it.",
        "Make it fetch the pages that it finds, and read on.",
    ),
    "read_and_dropped": Cause(
        "Your agent read it, and left it out of the report.",
        "See in the evidence how far it got, and mend the step after that.",
    ),
    "read_and_distorted": Cause(
        "Your agent read it, and the report gives another value.",
        "Make it keep each value with its subject, and check a source's date.",
    ),
    "blocked": Cause(
        "Its subject had to be looked up first, and that look-up was lost at this stage.",
        "Mend the look-up: every fact that depends on it is lost with it.",
    ),
    "limit": Cause(
        "A limit stopped the work before it was done.",
        "Raise the limit that the evidence names, or spend less on each step.",
    ),
    "error": Cause(
        "An error stopped the work before it was done.",
        "Mend the error that the evidence names. It says nothing about the prompts.",
    ),
    "crashed": Cause(
        "The task crashed, and left no report.",
        "Mend the crash. It says nothing about the prompts.",
    ),
}


@dataclass(frozen=True)
class LostFact:
    """Where a fact was lost, with the evidence."""

    stage: LossStage
    cause: str
    """A key of `CAUSES`."""
    evidence: str
    span_id: int | None = None
    url: str = ""
    quote: str = ""
    """From the page at `url`; without one, from a brief or a claim."""
