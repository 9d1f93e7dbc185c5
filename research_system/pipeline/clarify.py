"""Before the research: one question back to the user, where theirs is ambiguous."""

from functools import partial

from pydantic import BaseModel

from research_system.pipeline.task import Task
from research_system.text import cut, encodable, one_line

_MAX_TOKENS = 300
_REPLY_TOKENS = 500


class Ambiguity(BaseModel):
    question: str = ""
    """Empty where there is none."""
    assumption: str = ""


async def clarify(task: Task) -> None:
    """Give the task the user's reply. With no user, or no reply, it states an assumption."""
    found = await task.unit("clarification", task.ledger, Ambiguity, partial(_find_ambiguity, task))
    asked = one_line(found.question)
    if not asked:
        return
    reply = await task.unit("reply", task.ledger, str, partial(_ask, task, asked))
    if reply:
        task.clarification = {"question": asked, "answer": reply}
        task.assumptions.append(f"As clarified (“{asked}”): {reply}")
    else:
        assumed = one_line(found.assumption) or f"This was left open: {asked}"
        task.clarification = {"assumption": assumed}
        task.assumptions.append(assumed)
    await task.trace.decision("clarified", **{"question": asked} | task.clarification)


async def _find_ambiguity(task: Task) -> Ambiguity:
    async with task.step("clarification", task.deadline(lead_shares=1), essential=False):
        request = task.caller.request("triage", "clarify", task.asked, _MAX_TOKENS)
        return await task.caller.structured(request, Ambiguity, task.research_ledger())
    return Ambiguity()


async def _ask(task: Task, asked: str) -> str:
    reply = await task.wait_for_user(task.ask_user, asked) if task.ask_user else None
    return cut(one_line(encodable(reply or "")), _REPLY_TOKENS)
