"""A task waiting for its user's reply, which any server may receive."""

import asyncio
import time
from dataclasses import dataclass

from research_system.files import Json
from research_system.pipeline.plan import SubQuestion
from research_system.service.admission import Admission
from research_system.service.durable import DurableTask, ServerResources
from research_system.service.store import waits
from research_system.service.store.progress import AttemptId

_POLL_SECONDS = 0.5
_TOO_LATE = {"too_late": True}


@dataclass(frozen=True)
class Dialogue:
    task: DurableTask
    host: ServerResources
    attempt: AttemptId
    seconds: float
    admission: Admission

    async def ask_back(self, question: str) -> str | None:
        """Without a reply in time, the task goes on with its assumption."""
        return (await self._wait("clarification", {"question": question})).get("answer")

    async def review_plan(self, steps: list[SubQuestion]) -> list[SubQuestion] | None:
        """Without a reply in time, the task is cancelled: nobody has agreed to the spending."""
        most = self.task.config.plan.max_subquestions
        shown = {"steps": [step.model_dump() for step in steps], "max_steps": most}
        reply = await self._wait("plan", shown)
        if reply == _TOO_LATE:
            self.task.why_stopped = "The plan was not reviewed in time, so no research was done."
            self.task.stopped.set()
            await asyncio.Future()
        return list(map(SubQuestion.model_validate, reply["steps"])) if reply else None

    async def _wait(self, kind: waits.WaitKind, shown: Json) -> Json:
        database, task_id = self.host.database, self.attempt.task_id
        await database.write(waits.begin, self.attempt, kind, shown)
        self.host.listeners.wake(task_id)
        deadline = time.monotonic() + self.seconds
        with self.admission.idle():
            while (reply := await database.write(waits.reply, task_id, kind)) is None:
                if time.monotonic() > deadline:
                    await database.write(waits.answer, task_id, kind, _TOO_LATE)
                else:
                    await asyncio.sleep(_POLL_SECONDS)
        return reply
