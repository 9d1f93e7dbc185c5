"""A run's traces, fitted once and asked about other settings."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean
from typing import Any

from evals.planning.model import Conditions, predict
from evals.planning.traffic import Traffic, project
from evals.planning.workload import Speed, Workload, fit
from evals.runs.folder import load_manifest
from evals.runs.manifest import Manifest
from evals.runs.traces import read_traces
from research_system.budget import Price
from research_system.config import EMBEDDED_MODEL, ROLES, Config
from research_system.errors import InputError
from research_system.models.catalog import describe_endpoint
from research_system.settings import Settings, build_config, flatten

_LIMITS = ("single.max_steps", "workers.max_steps", "agent.context_share", "budget.max_usd")
_OF_A_MODEL = (
    "name",
    "input_price",
    "output_price",
    "cached_input_price",
    "cache_write_price",
    "context_tokens",
)
_COMMON = 0.05


@dataclass(frozen=True)
class Pilot:
    manifest: Manifest
    workload: Workload
    tokens: float
    """The mean that its tasks really used."""

    @classmethod
    def read(cls, folder: Path) -> "Pilot":
        manifest = load_manifest(folder)
        rows = read_traces(folder)
        reports = [(row.id, row.question.group, row.report) for row in rows if row.report]
        if not reports:
            raise InputError(f"{folder}: none of its tasks has a trace.")
        used = (sum(spend.tokens for spend in r.cost_by_role.values()) for *_, r in reports)
        return cls(manifest, fit(reports), fmean(used))

    def forecast(self, settings: Settings, traffic: Traffic) -> dict[str, Any]:
        """The figures of `project`, with `fit_error` and `notes`."""
        tasks, was, now = self.workload.tasks, self._conditions([]), self._conditions(settings)
        if traffic.cache_hits is not None:
            now = replace(now, cache_hits=traffic.cache_hits)
        if traffic.call_seconds is not None and traffic.tokens_per_second:
            speed = Speed(traffic.call_seconds, 1 / traffic.tokens_per_second)
            now = replace(now, speeds=dict.fromkeys(ROLES, speed))
        now, was = replace(now, affordable=_buys_as_much(now, was)), replace(was, affordable=True)
        own = fmean(u.input_tokens + u.output_tokens for u in (predict(t, was) for t in tasks))
        figures = project(tasks, [predict(task, now) for task in tasks], traffic)
        return figures | {
            "arm": self.manifest.arm,
            "cache_hits": now.cache_hits,
            "fit_error": own / self.tokens - 1 if self.tokens else None,
            "notes": list(self._notes(settings, was, now, figures)),
        }

    def _config(self, settings: Settings) -> Config:
        for where, key, _ in settings:
            name = ".".join(key)
            of_a_model = key[0] in ("model", "roles") and key[-1] in (*_OF_A_MODEL, "model", *ROLES)
            if "fallback" in key or not (of_a_model or name in (*_LIMITS, "budget.ceiling_usd")):
                raise InputError(
                    f"{where}: only a run can show what {name} does. A plan can vary"
                    f" {', '.join(_LIMITS)}, and a model's {', '.join(_OF_A_MODEL)}."
                )
        ran = [s for s in flatten("the pilot", self.manifest.config) if s[2] is not None]
        return build_config(ran + settings)

    def _conditions(self, settings: Settings) -> Conditions:
        old, config = self._config([]), self._config(settings)
        prices, speeds, contexts = {}, {}, {}
        for role in ROLES:
            model, section = config.model_for(role), f"roles.{role}"
            endpoint = describe_endpoint(model, section if role in config.roles else "model")
            same = model == old.model_for(role)
            paid = self.manifest.prices[role]
            was = Price(
                paid["input"], paid["output"], paid["cached_input"], paid.get("cache_write")
            )
            prices[str(role)] = was if same else endpoint.price
            contexts[role] = endpoint.context_tokens
            if model.name == self.manifest.models[role] and role in self.workload.speeds:
                speeds[str(role)] = self.workload.speeds[role]
        return Conditions(
            prices,
            speeds,
            self.workload.cache_hits,
            config.single.max_steps,
            config.workers.max_steps,
            contexts["worker"] * config.agent.context_share,
            config.budget.max_usd * (1 - config.budget.lead_share),
            config.agent.max_output_tokens // 2,
        )

    def _notes(
        self, settings: Settings, was: Conditions, now: Conditions, figures: dict[str, Any]
    ) -> Iterator[str]:
        config, tasks = self._config(settings), self.workload.tasks
        names = {role: config.model_for(role).name for role in ROLES}
        if names != self.manifest.models:
            yield "Another model will take other steps. These are the pilot's, at its prices."
        if config.roles and any(key[0] == "model" for _, key, _ in settings):
            own = ", ".join(f"roles.{role}" for role in config.roles)
            yield f"A change to model may not reach {own}; set that by its own name."
        if figures["seconds"] is None:
            cause = (
                f"The times of {EMBEDDED_MODEL} say nothing of a real model"
                if EMBEDDED_MODEL in self.manifest.models.values()
                else "The pilot did not time every model"
            )
            yield f"{cause}. For time and concurrency give --call-seconds and --tokens-per-second."
        elif figures["seconds_p95"] > config.budget.max_seconds / 2:
            yield "At this speed time limits may stop agents, which the plan leaves out."
        worker, before = now.prices["worker"], was.prices["worker"]
        if now.cache_hits and worker.cached_input >= worker.input:
            yield "Cached input has the full price here; give model.cached_input_price."
        richer = now.research_usd * before.input > was.research_usd * worker.input * 1.001
        cheaper = now.cache_hits > was.cache_hits and worker.cached_input < worker.input
        longer = now.single_steps > was.single_steps or now.worker_steps > was.worker_steps
        eased = {"budget": richer or cheaper, "steps": longer, "context": now.context > was.context}
        held = fmean(
            any(
                eased.get(loop.stop or "")
                and loop.steps < (now.single_steps if loop is task.single else now.worker_steps)
                for loop in task.loops
            )
            for task in tasks
        )
        if held >= _COMMON:
            yield (
                f"In {held:.0%} of the {self.manifest.arm} tasks an agent was stopped by a limit"
                " that is now looser. It would go on, so these figures are too low."
            )


def _buys_as_much(now: Conditions, was: Conditions) -> bool:
    new, old = now.prices["worker"], was.prices["worker"]
    prices = ((new.input, old.input), (new.output, old.output))
    dearer = any(price * was.research_usd > before * now.research_usd for price, before in prices)
    return not dearer and now.context <= was.context and now.cache_hits >= was.cache_hits
