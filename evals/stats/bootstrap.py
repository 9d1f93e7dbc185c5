"""The resampling behind every interval: a percentile bootstrap, widened where data are thin."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from evals.stats.binary import FEWEST_DECISIVE
from evals.stats.cells import Floats
from evals.stats.errors import StatsError
from evals.stats.tables import Questions, count

RESAMPLES = 10_000
ALPHA = 0.05
MIN_QUESTIONS = 20
"""With fewer independent questions an interval is flagged."""
MIN_VARYING = 10
"""It is flagged, too, when fewer than this many differ, unless there are ample questions."""
AMPLE_QUESTIONS = 60
"""A change in one question of twenty shows in 95% of samples of this size."""
AMPLE_VARYING = 30
"""From here on the data speak for themselves, and no pseudo-question is added."""

_DRAWS_AT_ONCE = 2**14


@dataclass(frozen=True)
class Interval:
    estimate: float
    low: float
    high: float
    p_value: float
    """Two-sided, against 0; below `ALPHA` exactly when the interval excludes 0."""
    sd: float
    """The standard error times the root of the number of questions."""
    is_share: bool
    doubts: tuple[str, ...]
    is_sparse: bool = False
    """Whether so few questions vary that the width is mostly the allowance for unseen ones."""


def bootstrap(questions: Questions, *, share: bool, seed: int) -> Interval:
    """The 95% interval of one arm's mean or, given two arms, of the second minus the first."""
    rng = generator(seed)
    n, n_groups = len(questions.groups), questions.n_groups
    paired = questions.numerators.shape[1] == 2
    parts = np.hstack([questions.numerators, questions.denominators])
    sums = np.zeros((n_groups, parts.shape[1]))
    np.add.at(sums, questions.groups, parts)
    numerators, denominators = np.hsplit(sums, 2)

    floor, ceiling, share = _range(questions, share)
    span = ceiling - floor
    if paired:
        floor, ceiling = -span, span
    limits = (floor, ceiling) if share else (-np.inf, np.inf)
    estimate = float(_settle(_statistic(sums.sum(axis=0, keepdims=True)), span)[0])

    # Each group's own value; where an arm has none, that arm's overall value stands in.
    overall = np.tile(numerators.sum(axis=0) / denominators.sum(axis=0), (n_groups, 1))
    own = np.divide(numerators, denominators, out=overall, where=denominators > 0)
    values = np.round((own[:, 1] - own[:, 0] if paired else own[:, 0]) / span, 10) * span
    untied = n_groups - int(np.unique(values, return_counts=True)[1].max())
    varying = int(np.count_nonzero(values)) if paired else untied
    effective = effective_size(denominators)
    doubts = too_few(n, n_groups, effective) or _too_alike(n, n_groups, effective, varying, paired)
    if n_groups == 1:
        return Interval(estimate, *limits, 1.0, np.inf, share, doubts)

    draws = _statistic(_resample(sums, rng))
    variance = float(np.nanvar(draws)) * n_groups / (n_groups - 1)
    draws = estimate + (draws - estimate) * expansion(effective)

    # A bootstrap cannot draw what the sample did not show. While few questions vary, each bound
    # allows for up to half a question more at the worst value on its side (Jeffreys' prior).
    weight = 0.5 * max(0.0, 1 - untied / AMPLE_VARYING)
    if paired and varying >= AMPLE_VARYING:
        ceiling = float(np.abs(values).max())
        floor = -ceiling
    pseudo = rng.beta(weight, effective, RESAMPLES) if weight else np.zeros(RESAMPLES)
    if untied < n_groups / 2:
        variance += weight * (max(ceiling - estimate, estimate - floor) / effective) ** 2
    lows, highs = (
        # A resample in which a ratio is undefined counts against the bound.
        np.sort(_settle(np.nan_to_num(draws + pseudo * (end - draws), nan=end), span))
        for end in (floor, ceiling)
    )
    tail = int(RESAMPLES * ALPHA / 2)
    low = max(min(float(lows[tail - 1]), estimate), limits[0])
    high = min(max(float(highs[-tail]), estimate), limits[1])
    beyond = int((lows <= 0).sum() if estimate > 0 else (highs >= 0).sum())
    p_value = min(1.0, 2 * (beyond + 1) / (RESAMPLES + 1)) if estimate else 1.0
    if paired and not doubts and varying < FEWEST_DECISIVE and p_value < ALPHA:
        doubts = (
            f"it excludes zero on only {varying} differences, which chance can put on one side "
            f"(it needs {FEWEST_DECISIVE})",
        )
    sparse = weight > 0 and untied < n_groups / 2
    return Interval(estimate, low, high, p_value, (variance * n) ** 0.5, share, doubts, sparse)


def generator(seed: int) -> np.random.Generator:
    if isinstance(seed, bool) or not isinstance(seed, int | np.integer) or seed < 0:
        raise StatsError(f"seed is {seed!r}; use a whole number, 0 or more.")
    return np.random.default_rng(seed)


def effective_size(weights: Floats) -> float:
    """Kish's, for the worst column: a few large groups carry less than their number suggests."""
    return float((weights.sum(axis=0) ** 2 / (weights**2).sum(axis=0)).min())


def _range(questions: Questions, share: bool) -> tuple[float, float, bool]:
    """The values that a question could take, and whether those are known to be 0 to 1."""
    scored = questions.denominators > 0
    values = questions.numerators[scored] / questions.denominators[scored]
    floor, ceiling = min(0.0, float(values.min())), max(0.0, float(values.max()))
    if share and floor == 0 and ceiling <= 1:
        return 0.0, 1.0, True
    return floor, ceiling if ceiling > floor else 1.0, False


def _resample(sums: Floats, rng: np.random.Generator) -> Floats:
    """The column totals of each resample of the rows, a cache-sized batch at a time."""
    n = len(sums)
    batch = max(1, _DRAWS_AT_ONCE // n)
    offsets = np.arange(batch)[:, None] * n
    columns = np.ascontiguousarray(sums.T)
    totals = np.empty((RESAMPLES, len(columns)))
    for start in range(0, RESAMPLES, batch):
        size = min(batch, RESAMPLES - start)
        picks = rng.integers(n, size=(size, n)) + offsets[:size]
        times = np.bincount(picks.ravel(), minlength=size * n).reshape(size, n)
        totals[start : start + size] = (columns @ times.astype(float).T).T
    return totals


def _statistic(totals: Floats) -> Floats:
    numerators, denominators = np.hsplit(totals, 2)
    with np.errstate(invalid="ignore"):
        means: Floats = numerators / denominators
    return means[:, 1] - means[:, 0] if means.shape[1] == 2 else means[:, 0]


def _settle(values: Floats, span: float) -> Floats:
    """Rounding error must not decide on which side of 0 a value lies."""
    return np.where(np.abs(values) < span * 1e-13, 0.0, values)


def expansion(n: float) -> float:
    """Turns a percentile interval into a t interval on normal data: 1.22 at 10, 1.01 at 150."""
    n = max(n, 2.0)
    quantile = 1 - ALPHA / 2
    return float(np.sqrt(n / (n - 1)) * special.stdtrit(n - 1, quantile) / special.ndtri(quantile))


def too_few(n: int, n_groups: int, effective: float) -> tuple[str, ...]:
    """The doubt, if any, that comes of having few independent questions."""
    noun = "question" if n_groups == n else "group"
    if n_groups < MIN_QUESTIONS:
        return (f"it rests on only {count(n_groups, noun)} (it needs {MIN_QUESTIONS})",)
    if round(effective) < MIN_QUESTIONS:
        return (
            f"its {n_groups:,} {noun}s weigh so unequally that they count as {effective:.0f} "
            f"(it needs {MIN_QUESTIONS})",
        )
    return ()


def as_warnings(doubts: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(f"The interval cannot be trusted: {doubt}." for doubt in doubts)


def _too_alike(
    n: int, n_groups: int, effective: float, varying: int, paired: bool
) -> tuple[str, ...]:
    if varying >= MIN_VARYING or round(effective) >= AMPLE_QUESTIONS:
        return ()
    noun = "question" if n_groups == n else "group"
    how = "between the arms" if paired else "from the rest"
    verb = "differs" if varying == 1 else "differ"
    return (f"{varying} of {n_groups:,} {noun}s {verb} {how} (it needs {MIN_VARYING})",)
