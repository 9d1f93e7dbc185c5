"""What an analysis found. Differences are treatment minus control; NaN is "cannot be said"."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from html import escape
from typing import TYPE_CHECKING, Any, Literal

import pandas as pd

from evals.online.guardrails import GuardrailStatus
from evals.online.inference import EffectInterval
from evals.stats.display import figure

if TYPE_CHECKING:
    from matplotlib.figure import Figure

VERSION = 1
_READING = (
    "Intervals are 95%, by user. The peeking-safe one may be read every day; the one-look interval"
    " and its p hold only on a day chosen in advance."
)


@dataclass(frozen=True)
class Effect:
    estimate: float
    low: float
    high: float
    p_value: float
    control: float
    treatment: float
    control_users: int
    treatment_users: int
    peeking_safe: EffectInterval

    def movement(self) -> str:
        verb = "rose" if self.estimate > 0 else "fell"
        return f"{verb} from {figure(self.control)} to {figure(self.treatment)}"


@dataclass(frozen=True)
class Guardrail:
    margin: str
    status: GuardrailStatus
    low: float
    high: float
    alpha: float
    """Its share of the false alarms. `low` and `high` are peeking-safe at this level."""


@dataclass(frozen=True)
class Alarm:
    kind: Literal["sample_ratio", "guardrail", "workers_shift"]
    metric: str | None
    message: str


@dataclass(frozen=True, repr=False, kw_only=True)
class OnlineAnalysis:
    control: str
    treatment: str
    day: str | None
    users: Mapping[str, int]
    srm_p_value: float
    peeking_safe_srm_p_value: float
    planned_users: int
    metrics: Mapping[str, Effect]
    guardrails: Mapping[str, Guardrail]
    alarms: tuple[Alarm, ...]
    """Statistical findings, which share one 5% chance of a false alarm."""
    alerts: tuple[str, ...] = ()
    """Plain facts that need attention."""
    notes: tuple[str, ...] = ()
    history: tuple["OnlineAnalysis", ...] = ()
    """The result as of each day, the last included."""

    def to_dict(self) -> dict[str, Any]:
        """The fields as strict JSON values, with None for NaN."""
        return {"version": VERSION, **_plain(asdict(self))}

    def table(self) -> pd.DataFrame:
        """A row of text for each metric."""
        guards = {name: f"{g.margin} {g.status}" for name, g in self.guardrails.items()}
        rows = {
            name: {
                "control": _number(effect.control),
                "treatment": _number(effect.treatment),
                "difference": _number(effect.estimate, "+"),
                "peeking-safe": _span(effect.peeking_safe.low, effect.peeking_safe.high),
                "one look": _span(effect.low, effect.high),
                "p": "n/a" if math.isnan(effect.p_value) else f"{effect.p_value:.2g}",
                "guardrail": guards.get(name, ""),
            }
            for name, effect in self.metrics.items()
        }
        return pd.DataFrame.from_dict(rows, orient="index")

    def plot(self, *metrics: str) -> "Figure":
        """Both intervals day by day, for these metrics or those with a guardrail."""
        from evals.online.plot import plot_history

        return plot_history(self, metrics or list(self.guardrails or self.metrics))

    def __repr__(self) -> str:
        above, below = self._lines()
        return "\n".join([*above, "", self.table().to_string(), "", *below])

    def _repr_html_(self) -> str:
        above, below = ("<br>".join(map(escape, lines)) for lines in self._lines())
        return f"<p>{above}</p>{self.table().to_html()}<p>{below}</p>"

    def _lines(self) -> tuple[list[str], list[str]]:
        when = f", to {self.day}" if self.day else ""
        users = ", ".join(f"{count:,} in {name}" for name, count in self.users.items())
        alarms = [f"ALARM: {alarm.message}" for alarm in self.alarms]
        if first := next((past for past in self.history if past.alarms), None):
            alarms = [*(alarms or ["No alarm now."]), f"The first alarm was on {first.day}."]
        above = [
            f"{self.treatment} minus {self.control}{when}",
            f"Users: {users}. Sample ratio: peeking-safe p = {self.peeking_safe_srm_p_value:.2g},"
            f" one-look p = {self.srm_p_value:.2g}.",
            *(alarms or ["No alarm."]),
            *(f"ALERT: {alert}" for alert in self.alerts),
        ]
        return above, [_READING, *self.notes]


def _number(value: float, sign: str = "") -> str:
    return "n/a" if math.isnan(value) else figure(value, sign)


def _span(low: float, high: float) -> str:
    if math.isnan(low):
        return "n/a"
    digits = max(0, 2 - math.floor(math.log10(high - low)))
    return f"{low:+,.{digits}f} to {high:+,.{digits}f}"


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, tuple):
        return list(map(_plain, value))
    return None if isinstance(value, float) and not math.isfinite(value) else value
