"""How far a metric may move the wrong way."""

import re
from dataclasses import dataclass
from typing import Literal

from evals.online.inference import EffectInterval
from research_system.errors import InputError

DEFAULTS = {
    "rating": "-2%",
    "citation_click_rate": "-5%",
    "usd_per_task": "+10%",
    "seconds_p95": "+25%",
    "partial_rate": "+0.02",
    "failure_rate": "+0.02",
    "cancel_rate": "+0.02",
}

GuardrailStatus = Literal["broken", "holds", "undecided"]


@dataclass(frozen=True)
class GuardrailMargin:
    text: str
    sign: int
    """The direction that is worse."""
    size: float
    relative: bool

    @classmethod
    def parse(cls, metric: str, text: str) -> "GuardrailMargin":
        if not isinstance(text, str) or not (
            found := re.fullmatch(r"([+-])(\d+\.?\d*|\.\d+) ?(%?)", text.strip())
        ):
            raise InputError(
                f"The guardrail on {metric} is {text!r}; give the largest change that may ship,"
                ' with its sign: "-0.1" for a fall of 0.1, or "+10%" for a rise of a tenth.'
            )
        size = float(found[2]) / (100 if found[3] else 1)
        return cls(found[0], 1 if found[1] == "+" else -1, size, bool(found[3]))

    def status(self, control: float, estimate: float, interval: EffectInterval) -> GuardrailStatus:
        """Broken as a guard of the gate is: surely worse, with its estimate past the margin."""
        margin = self.size * abs(control) if self.relative else self.size
        least, most = sorted((self.sign * interval.low, self.sign * interval.high))
        if least > 0 and self.sign * estimate > margin:
            return "broken"
        return "holds" if most <= margin else "undecided"
