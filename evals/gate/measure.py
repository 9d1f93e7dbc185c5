"""One rule of a policy, measured on a pair of tables. Resampling waits until it is needed."""

from bisect import bisect_left
from functools import cached_property

import numpy as np
from scipy.special import ndtri, stdtr, stdtrit

from evals.gate import resampling, score_test
from evals.gate.metrics import P95
from evals.gate.pairs import TINY, PairedScores
from evals.gate.policy import Rule
from evals.stats.cells import Floats

CONFIDENCE = 0.96
"""The score test's level. Its worst false pass, over all sizes and shapes, is then about 5%."""
MOST_QUESTIONS = 2**20
_POWER = 0.8
_HALVINGS = 24


class Measure:
    """Losses are positive, whichever way the metric points."""

    def __init__(self, pair: PairedScores, rule: Rule, scale: float, seed: int) -> None:
        self.rule, self.scale, self._pair, self._seed = rule, scale, pair, seed
        self._size = rule.margin.size * scale
        rows = [side.rows(rule, pair.is_ratio(rule)) for side in pair.sides]
        self.blank_rows = [np.isnan(top) for top, _ in rows]
        self.tops, self.bottoms = pair.means(rows)
        within = pair.kinds == rule.kind if rule.kind else np.ones(len(pair.ids), dtype=bool)
        self.scored = ~np.isnan(self.tops) & within[:, None]
        self.defined = ((self.bottoms > 0) & self.scored).any(axis=0)
        # A report with no citations adds 0 to both sums of its side, and its partner still counts.
        self.kept = self.scored.all(axis=1) & (self.bottoms > 0).any(axis=1)
        self.paired = bool((self.bottoms[self.kept] > 0).any(axis=0).all())
        used = self.kept[:, None] if self.paired and rule.role != "floor" else True
        used = self.scored & used
        if rule.name == P95:
            self.values = self._tail([top for top, _ in rows], used)
        else:
            with np.errstate(invalid="ignore"):
                self.values = self.tops.sum(0, where=used) / self.bottoms.sum(0, where=used)

    def _tail(self, seconds: list[Floats], used: np.ndarray) -> Floats:
        """Each side's 95th percentile. The test is on who has more of the slowest tenth."""
        sides = enumerate(zip(self._pair.sides, seconds, strict=True))
        kept = [own[used[side.question, at] & ~np.isnan(own)] for at, (side, own) in sides]
        if self.paired:
            slow = np.quantile(np.concatenate(kept), 0.9)
            marks = [np.where(np.isnan(own), np.nan, np.sign(own - slow)) for own in seconds]
            self.tops, self.bottoms = self._pair.means((m, np.ones(len(m))) for m in marks)
        return np.array([np.quantile(own, 0.95) if len(own) else np.nan for own in kept])

    @property
    def loss(self) -> float:
        return float(self.rule.metric.sign * (self.values[1] - self.values[0]))

    @property
    def margin(self) -> float:
        """In the metric's own units."""
        return self._size * (abs(float(self.values[0])) if self.rule.margin.relative else 1)

    @property
    def past_margin(self) -> bool:
        return self.loss > self.margin + TINY

    @property
    def under_floor(self) -> bool:
        return bool(self.rule.metric.sign * (self.values[1] - self.rule.margin.size) > TINY)

    @cached_property
    def _sums(self) -> Floats:
        """By group: both numerators, then both denominators."""
        sums = np.zeros((int(self._pair.groups.max()) + 1, 4))
        parts = np.hstack([self.tops, self.bottoms])
        np.add.at(sums, self._pair.groups[self.kept], parts[self.kept])
        return sums

    def _losses(self, totals: Floats) -> tuple[Floats, Floats]:
        """Each resample's loss, and the margin that goes with its baseline."""
        with np.errstate(invalid="ignore", divide="ignore"):
            old, new = totals[:, 0] / totals[:, 2], totals[:, 1] / totals[:, 3]
        margin = self._size * (np.abs(old) if self.rule.margin.relative else np.ones(len(old)))
        return self.rule.metric.sign * (new - old), margin

    @cached_property
    def swaps(self) -> Floats:
        """The p-value of each swap, the observed one first. A guard's is 1 inside its margin."""
        losses, margin = self._losses(resampling.swapped(self._sums, self._seed))
        p = resampling.p_values(np.round(np.nan_to_num(losses) / self._worst, 10))
        if self.rule.role == "guard" and self.rule.name != P95:
            p[~(losses > margin + TINY)] = 1.0
        return p

    @cached_property
    def t_test(self) -> float:
        """The one-sided p-value of the loss, by the delta method for a ratio of sums."""
        errors = self._errors
        if (groups := len(errors)) < 2:
            return 1.0
        spread = float(np.diff(errors).std(ddof=1) / groups**0.5)
        # Where every group lost the same, t is infinite and only the signs are evidence.
        return max(float(stdtr(groups - 1, -self.loss / max(spread, TINY))), 0.5**groups)

    @cached_property
    def _worst(self) -> float:
        """The most that one question could lose. With no range, the widest that the tables show."""
        if span := self.rule.metric.range:
            return span[1] - span[0]
        has = self.kept[:, None] & (self.bottoms > 0)
        return float(np.ptp(np.append(self.tops[has] / self.bottoms[has], 0))) or 1.0

    @cached_property
    def _scored(self) -> Floats:
        """`_sums`, without the groups that have no value."""
        return np.asarray(self._sums[(self._sums[:, 2:] > 0).any(axis=1)])

    @cached_property
    def _errors(self) -> Floats:
        """How far each group is from its side's value, by the delta method. A column a side."""
        tops, bottoms = self._scored[:, :2], self._scored[:, 2:]
        return np.asarray((tops - self.values * bottoms) / bottoms.mean(axis=0))

    def _slack(self, margin: float) -> tuple[Floats, float]:
        """Each group's margin minus its loss, and how far below 0 that can be."""
        bottoms, errors = self._scored[:, 2:], self._errors
        sizes = (bottoms / bottoms.mean(axis=0)).mean(axis=1)
        slack = (margin - self.loss) * sizes - self.rule.metric.sign * np.diff(errors)[:, 0]
        if self.rule.margin.relative and self.values[0]:
            slack += margin / self.values[0] * errors[:, 0]
        # A total loss is likelier to fall on a large group.
        return slack, (self._worst - margin) * float((sizes**2).mean())

    def is_inside(self, confidence: float = CONFIDENCE, margin: float | None = None) -> bool:
        """Whether the loss is shown to be inside the margin."""
        slack, worst = self._slack(self.margin if margin is None else margin)
        return score_test.is_inside(slack, worst, confidence)

    @property
    def is_unproven(self) -> bool:
        """Whether it has got worse, and may have lost more than its margin."""
        if self.rule.name == P95:
            return self.past_margin
        return self.loss > TINY and not self.is_inside()

    @property
    def has_collapsed(self) -> bool:
        """Whether a count of faults has risen by half of all that there can be."""
        column, sides = self.rule.metric.most, self._pair.sides
        if self.loss <= TINY or not all(column in side.columns for side in sides):
            return False
        counts = (side.columns[column or ""] for side in sides)
        possible = self._pair.means((most, np.ones(len(most))) for most in counts)[0][self.kept, 1]
        return bool(np.nan_to_num(possible).mean() <= 2 * self.loss + TINY)

    def bound(self, confidence: float = CONFIDENCE) -> float:
        """The least margin that the loss is shown to be inside, within the metric's range."""
        low, high = self.loss, max(self._worst, self.loss)
        for _ in range(_HALVINGS):
            middle = (low + high) / 2
            low, high = (low, middle) if self.is_inside(confidence, middle) else (middle, high)
        if span := self.rule.metric.range:
            room = abs(float(self.values[0]) - span[self.rule.metric.better == "lower"])
            return min(high, max(room, self.margin))
        return high

    def questions_to_settle(self, alpha: float) -> int:
        """How many questions in all would settle it 4 times in 5, if the estimate were true."""
        n, lucky = int(self.kept.sum()), ndtri(_POWER)
        slack, worst = self._slack(self.margin)
        groups, own = len(slack), float(slack.std(ddof=1)) if len(slack) > 1 else 0.0
        is_short = groups > 1 and slack.mean() > 0
        spread = score_test.spread(slack, worst) if is_short else (self.margin * abs(worst)) ** 0.5
        to_pass = float(stdtrit(max(groups - 1, 30), CONFIDENCE)) * spread
        # Under swaps the spread is about zero, not about the estimate.
        to_block = ndtri(1 - alpha) * float(np.hypot(own, self.loss))
        changed = int((np.abs(self._sums[:, 0] - self._sums[:, 1]) > TINY).sum())

        def settled(questions: int) -> bool:
            times = questions / n
            root = (groups * times) ** 0.5
            # However large the loss, k changed groups cannot give a p-value under 2 ** -k.
            blocks = self.loss * root > to_block + lucky * own and 0.5 ** (changed * times) <= alpha
            return bool(blocks or (self.margin - self.loss) * root >= to_pass + lucky * own)

        return bisect_left(range(MOST_QUESTIONS), True, lo=n + 1, key=settled)
