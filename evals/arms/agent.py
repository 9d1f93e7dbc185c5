"""What every kind of agent is given, and must do."""

from abc import ABC, abstractmethod
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass

from inspect_ai.model import Model
from inspect_ai.solver import Generate, TaskState

from evals.arms.gateway.meter import Meter
from evals.arms.tools import Tools
from evals.arms.watching import FileWatcher
from evals.judges.choice import Writer
from evals.runs.answer import AgentAnswer
from evals.runs.manifest import AgentInfo
from research_system import Config
from research_system.config import EMBEDDED_MODEL


@dataclass(frozen=True)
class AgentRequest:
    """One task. Of `state`, only the question may reach the user's code."""

    state: TaskState
    generate: Generate
    meter: Meter
    tools: Tools

    @property
    def config(self) -> Config:
        """With the seed of this repeat."""
        return self.meter.config

    @property
    def terms(self) -> dict[str, float]:
        budget, seed = self.config.budget, self.config.seed
        return {"max_usd": budget.max_usd, "max_seconds": budget.max_seconds, "seed": seed}


class Agent(ABC):
    info: AgentInfo
    files: FileWatcher | None = None
    """None where its files cannot be seen."""

    @abstractmethod
    async def ask(self, job: AgentRequest) -> AgentAnswer:
        """Any error but `Down`, `FatalError` and `InputError` is the agent's crash."""

    def model(self, config: Config) -> Model | None:
        """The model that Inspect offers it. Raises `InputError` for one that cannot be used."""
        return None

    def writer(self, config: Config) -> Writer:
        """The models that write its reports, as far as they are known."""
        is_offered = self.info.kind == "solver" and config.model.name != EMBEDDED_MODEL
        return [config.model] if is_offered else []

    def running(self) -> AbstractContextManager[object]:
        """Held while its tasks run."""
        return nullcontext()
