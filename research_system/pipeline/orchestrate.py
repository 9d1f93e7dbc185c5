"""Steps 3, 6 and 7: start workers wave by wave, collect what they return, and retry the gaps."""

import asyncio
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from pydantic import BaseModel, Field, model_validator

from research_system.budget import Amount, Ledger
from research_system.errors import FatalError
from research_system.evidence import Finding
from research_system.pipeline.agent import AgentOutcome, Assignment, least_useful_share, run_agent
from research_system.pipeline.gaps import not_found
from research_system.pipeline.plan import SubQuestion, notes
from research_system.pipeline.pool import BudgetPool
from research_system.pipeline.reserve import lead_reserve
from research_system.pipeline.steps import StepText, count, dependency_waves
from research_system.pipeline.task import Task
from research_system.text import count_tokens, take, to_json

_GAP_CHECK_TOKENS = 1_000
_GAP_CHECK_NOTES = 150
_ROUNDING = 1e-6


class FollowUp(BaseModel):
    retry_of: str
    text: StepText
    gaps: list[str] = Field(default_factory=list)

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, given: object) -> object:
        """A checkpoint that version 0.1.0 of the service stored has the text alone."""
        return {"retry_of": "", "text": given} if isinstance(given, str) else given

    def covers(self, gaps: Sequence[str]) -> list[str]:
        """The gaps that it is known to ask for."""
        return [gap for gap in gaps if gap in self.gaps or len(gaps) == 1]


class GapCheck(BaseModel):
    follow_ups: list[FollowUp]


@dataclass(frozen=True)
class _Job:
    step_id: int
    brief: dict[str, Any]
    weight: int = 1
    """How many subjects it covers, which sets its share of the budget."""


async def orchestrate(task: Task, steps: Sequence[SubQuestion]) -> list[AgentOutcome]:
    """Run the plan. Every sub-question ends in an outcome, even one that got no worker."""
    async with task.trace.span("step", "research") as span:
        team = _Team(task)
        await team.first_round(steps)
        await team.second_round()
        span.details["unstaffed"] = [
            {"question": o.question, "why": o.note} for o in team.unstaffed
        ]
        return team.outcomes + team.unstaffed


class _Team:
    def __init__(self, task: Task) -> None:
        self.outcomes: list[AgentOutcome] = []
        self.unstaffed: list[AgentOutcome] = []
        self._task = task
        self._limits = task.config.workers
        latest = task.deadline(lead_shares=1) - task.trace.began
        self._seconds = min(task.reached + self._limits.phase_seconds, latest)
        self._jobs: dict[str, _Job] = {}
        self._steps: dict[int, SubQuestion] = {}
        self._waiting: list[SubQuestion] = []

    @property
    def _deadline(self) -> float:
        return self._task.trace.began + self._seconds

    @property
    def _places(self) -> int:
        """How many more workers may start."""
        in_time = self._task.reached + _ROUNDING < self._seconds
        return self._limits.max_workers - len(self._jobs) if in_time else 0

    def _affordable(self, left: Amount) -> int:
        """How many more workers may start on `left`, each with a share that buys something."""
        least = least_useful_share(self._task)
        return sum(left.covers(least * workers) for workers in range(1, self._places + 1))

    async def first_round(self, steps: Sequence[SubQuestion]) -> None:
        widest = self._task.config.plan.max_subquestions
        for step in steps[widest:]:
            self._skip(step.text, "The plan had too many sub-questions.")
        self._steps = {step.id: step for step in steps[:widest]}
        await self._run_waves(dependency_waves(steps[:widest]), may_wait=True)

    async def second_round(self) -> None:
        """Retry the gaps, then run what was waiting for them."""
        if self._limits.max_rounds > 1:
            await self._retry()
        waves = dependency_waves(list(self._steps.values()))
        waiting = [[step for step in wave if step in self._waiting] for wave in waves]
        await self._run_waves(list(filter(None, waiting)), may_wait=False)

    async def _run_waves(self, waves: list[list[SubQuestion]], *, may_wait: bool) -> None:
        widest = self._task.config.plan.max_subquestions
        for number, wave in enumerate(waves):
            later = [step for coming in waves[number + 1 :] for step in coming]
            if may_wait:
                self._waiting += filter(self._blocked, wave)
                wave = [step for step in wave if step not in self._waiting]
                later += self._waiting
            affordable = self._affordable(self._task.research_ledger().left)
            spare = max(min(widest, affordable - len(later)) - len(wave), 0)
            fans = sum(_fans_out(step) for step in wave)
            jobs = [job for step in wave for job in self._expand(step, 1 + spare // max(fans, 1))]
            await self._run(jobs, later)

    def _blocked(self, step: SubQuestion) -> bool:
        """Whether a sub-question that this one needs has so far given nothing."""
        return not all(
            any(outcome.answer or outcome.findings for outcome in self._outcomes_of([step_id]))
            for step_id in step.depends_on
        )

    def _outcomes_of(self, step_ids: Collection[int]) -> list[AgentOutcome]:
        return [o for o in self.outcomes if self._jobs[o.agent_id].step_id in step_ids]

    async def _retry(self) -> None:
        task = self._task
        unsettled = {outcome.agent_id: outcome for outcome in self.outcomes if outcome.gaps}
        if not unsettled:
            return
        ledger = task.ledger.share(task.ledger.left - lead_reserve(task, agents=1))
        if not self._affordable(ledger.left):
            return
        check = partial(self._check_gaps, unsettled, ledger)
        follow_ups = await task.unit("gap check", ledger, dict[str, FollowUp], check)
        retried = [unsettled[agent_id] for agent_id in follow_ups][: self._affordable(ledger.left)]
        if not retried:
            return
        await task.trace.decision("second round", retry_of=[first.agent_id for first in retried])
        jobs = []
        for first in retried:
            job, follow_up = self._jobs[first.agent_id], follow_ups[first.agent_id]
            narrower = {"question": follow_up.text, "retry_of": first.question}
            wanted = {"output_schema": follow_up.covers(first.gaps) or first.gaps}
            tried = {"already_searched": take(first.searched, _GAP_CHECK_NOTES, str)}
            jobs.append(_Job(job.step_id, job.brief | narrower | wanted | tried))
        # The clock may have taken the places since, and a retry that never ran is no new gap.
        for first, second in zip(
            retried, await self._run(jobs[: self._places], self._waiting), strict=False
        ):
            second.part = first.part
            asked = follow_ups[first.agent_id].covers(first.gaps)
            if asked and second.findings and second.gaps != [second.question]:
                # What the retry was not asked for is still open.
                first.gaps = [gap for gap in first.gaps if gap not in asked]
            else:
                second.gaps = []
            if not not_found(first.gaps, second.findings):
                first.note = None

    async def _check_gaps(
        self, unsettled: dict[str, AgentOutcome], ledger: Ledger
    ) -> dict[str, FollowUp]:
        """A narrower question for each worker that is worth a retry."""
        task = self._task
        async with task.step("gap check", self._deadline, essential=False):
            payload = {**task.asked, "open": list(map(_show, unsettled.values()))}
            request = task.caller.request("lead", "gaps", payload, _GAP_CHECK_TOKENS)
            check = await task.caller.structured(request, GapCheck, ledger)
            return {f.retry_of: f for f in check.follow_ups if f.retry_of in unsettled}
        return {}

    def _expand(self, step: SubQuestion, max_jobs: int) -> list[_Job]:
        """The briefs of a sub-question, given what those before it found."""
        earlier = self._outcomes_of(step.depends_on)
        fields = step.model_dump(include={"why", "out_of_scope", "others_cover", "output_schema"})
        brief = {"question": step.text} | {key: value for key, value in fields.items() if value}
        # In "the country, its cities, and each one's mayor" the country is not an item.
        behind = {before for needed in step.depends_on for before in self._steps[needed].depends_on}
        items = _answers(self._outcomes_of(set(step.depends_on) - behind))
        if _fans_out(step) and items:
            groups = [items[start::max_jobs] for start in range(min(max_jobs, len(items)))]
            return [
                _Job(step.id, brief | {"question": _about(step.text, group)}, len(group))
                for group in groups
            ]
        known = notes([f for o in earlier for f in o.findings], self._limits.return_tokens)
        if _fans_out(step):
            asked = "; ".join(self._steps[needed].text for needed in step.depends_on)
            brief["question"] = _about(step.text, [f"each answer to “{asked}”"])
            if not known:
                self._skip(brief["question"], None)
                return []
        if earlier:
            brief |= {"earlier_answers": _answers(earlier), "known": known}
        return [_Job(step.id, brief, min(step.fan_out, self._limits.max_workers))]

    async def _run(self, jobs: Sequence[_Job], later: Sequence[SubQuestion]) -> list[AgentOutcome]:
        """Run jobs side by side, each on a share of its own, so none can starve another."""
        places = self._places
        for job in jobs[places:]:
            self._skip(job.brief["question"], "The limit on workers or their time was reached.")
        jobs = jobs[:places]
        team = self._task.research_ledger()
        total = sum(job.weight for job in jobs) + min(count(later), self._limits.max_workers)
        deadline = min(asyncio.get_running_loop().time() + self._limits.max_seconds, self._deadline)
        staffed = {f"w{number}": job for number, job in enumerate(jobs, len(self._jobs) + 1)}
        self._jobs |= staffed
        shares = {name: team.share(team.left * (j.weight / total)) for name, j in staffed.items()}
        pool, assignments = BudgetPool(self._task, shares, is_last=not later), []
        for agent_id, job in staffed.items():
            ledger = shares[agent_id]
            assignments.append(
                Assignment(agent_id, job.brief, ledger, pool, self._limits.max_steps, deadline)
            )
            await self._task.trace.decision(
                "spawn",
                agent_id=agent_id,
                max_usd=ledger.cap.usd,
                step_id=job.step_id,
                output_schema=list(job.brief.get("output_schema", ())),
                earlier_answers=list(job.brief.get("earlier_answers", ())),
            )
        try:
            async with asyncio.TaskGroup() as group:
                running = [group.create_task(run_agent(self._task, a)) for a in assignments]
        except* FatalError as errors:
            raise errors.exceptions[0] from errors.exceptions[0].__cause__
        outcomes = [returned(run.result(), self._limits.return_tokens) for run in running]
        needed = {step_id for step in self._steps.values() for step_id in step.depends_on}
        for job, run, outcome in zip(jobs, running, outcomes, strict=True):
            outcome.part = "" if job.step_id in needed else outcome.question
            if over := [f.finding_id for f in run.result().findings if f not in outcome.findings]:
                await self._task.trace.decision("cut", agent_id=outcome.agent_id, finding_ids=over)
                outcome.note = outcome.note or "A worker found more than it may return."
        self.outcomes += outcomes
        return outcomes

    def _skip(self, question: str, note: str | None) -> None:
        self.unstaffed.append(AgentOutcome("", question, gaps=[question], note=note))


def returned(outcome: AgentOutcome, tokens: int) -> AgentOutcome:
    """What the lead gets of a worker: at most `tokens`, the surest findings first in line."""
    gaps = take(outcome.gaps, tokens // 4, str) or [gap[:tokens] for gap in outcome.gaps[:1]]
    answer = take(outcome.answer, tokens // 4, str)
    ranked = sorted(outcome.findings, key=lambda finding: -finding.confidence)
    kept = take(ranked, tokens - count_tokens(to_json([gaps, answer])), Finding.summary)
    findings = [finding for finding in outcome.findings if finding in kept]
    return replace(outcome, findings=findings, gaps=gaps, answer=answer)


def _answers(outcomes: Sequence[AgentOutcome]) -> list[str]:
    return list(dict.fromkeys(answer for outcome in outcomes for answer in outcome.answer))


def _fans_out(step: SubQuestion) -> bool:
    return bool(step.depends_on) and (step.fan_out > 1 or "{item}" in step.text)


def _about(text: str, items: Sequence[str]) -> str:
    listed = " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))
    return text.replace("{item}", listed) if "{item}" in text else f"{listed}: {text}"


def _show(outcome: AgentOutcome) -> dict[str, object]:
    return {
        "id": outcome.agent_id,
        "question": outcome.question,
        "status": outcome.status,
        "found": take(
            dict.fromkeys(f.topic or f.claim for f in outcome.findings), _GAP_CHECK_NOTES, str
        ),
        "gaps": outcome.gaps,
    }
