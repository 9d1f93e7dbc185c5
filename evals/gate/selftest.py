"""What a policy would make of known losses, simulated from a baseline's own repeats."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from evals.gate.agents import unknown
from evals.gate.evidence import missing_tasks
from evals.gate.measure import Measure
from evals.gate.pairs import ArmScores, PairedScores, column_of, pair_tables
from evals.gate.policy import Policy, Rule
from evals.gate.record import OpenedRun
from evals.gate.result import EXIT_CODES, unclocked
from evals.gate.rule import PolicyChecks
from evals.gate.scales import judge_scales
from evals.runs.overview import origin
from evals.stats.cells import Floats
from research_system.errors import InputError

EXPERIMENTS = 200
_MARGINS = (0.0, 0.5, 1.0, 1.5, 2.0, 3.0)
_SHAPES = {"spread": "every question loses a little", "collapse": "a few questions lose all"}
_STYLES = {
    "pass": ("#1f6fb2", "o-"),
    "block": ("#d9730d", "D--"),
    "inconclusive": ("#66707d", "s:"),
}


def self_test(baseline: OpenedRun, policy: Policy, *, same_machine: bool = False) -> dict[str, Any]:
    """The share of each verdict, for losses on the policy's first primary metric."""
    run, rules = baseline.run, list(policy.rules())
    repeats, rule = run.manifest.repeats, rules[0]
    if min(repeats, run.manifest.repeats_of("narrow")) < 2:
        raise InputError(
            f"{baseline.folder}: with one repeat, a baseline does not show how much runs differ;"
            " make one with --repeats 2 or more."
        )
    pair = pair_tables(run.scores, run.scores, rules)
    for fault in missing_tasks("baseline", run):
        raise InputError(f"{baseline.folder}: {fault}")
    unusable = unclocked(baseline, baseline, same_machine) | unknown(baseline.run, baseline.run)
    scaled = judge_scales(run.manifest, policy, [baseline])
    scales, notes, lacking = scaled.factors, scaled.notes, scaled.lacking
    true = Measure(pair, rule, 1.0, 0)
    if not true.paired or rule.name in unusable:
        raise InputError(f"{baseline.folder}: {rule.name} cannot be judged on this baseline.")
    side = pair.sides[0]
    worst = _worst(pair, rule, true.margin)
    room = rule.metric.sign * (Measure(_with(pair, side, worst), rule, 1, 0).values @ [-1, 1])
    rng, rows = np.random.default_rng(0), []
    for times in _MARGINS:
        # The judge shows only this much of a true loss.
        share = times * true.margin * scales.get(rule.metric.judge or "", 1.0) / (room or np.nan)
        if times and not share <= 1:
            break
        for shape in list(_SHAPES)[: 2 if times else 1]:
            verdicts: Counter[str] = Counter()
            for _ in range(EXPERIMENTS):
                falls = (rng.random(pair.groups.max() + 1) < share)[pair.groups[side.question]]
                harm = falls if shape == "collapse" else share if times else 0.0
                harmed = {
                    name: side.columns[name] + harm * (values - side.columns[name])
                    for name, values in worst.items()
                }
                drawn = _redrawn(_with(pair, side, harmed), rng)
                verdicts[PolicyChecks(drawn, rules, scales, 0, unusable).verdict] += 1
            rows.append(
                {"loss": times * true.margin, "shape": shape if times else "none"}
                | {verdict: verdicts[verdict] / EXPERIMENTS for verdict in EXIT_CODES}
            )
    notes = [
        "Simulated from the baseline's repeats. A real change also moves questions both ways, which"
        " they cannot show; a candidate that shares their seeds can be less noisy.",
        *notes,
        *(f"The real gate would pass nothing: {gap}" for gap in lacking),
        *origin(run.manifest),
    ]
    return {
        "format_version": 1,
        "metric": rule.name,
        "margin": true.margin,
        "questions": len(pair.ids),
        "repeats": repeats,
        "models": sorted(set(run.manifest.models.values())),
        "experiments": EXPERIMENTS,
        "rates": rows,
        "notes": notes,
    }


def _worst(pair: PairedScores, rule: Rule, margin: float) -> dict[str, Floats]:
    """The metric's column, had every task lost all it could. With no range, ten margins."""
    side, ratio, span = pair.sides[0], pair.is_ratio(rule), rule.metric.range
    top, bottom = side.rows(rule, ratio)
    name = rule.metric.parts[0] if ratio else column_of(rule)
    if span is None:
        return {name: top + 10 * margin * rule.metric.sign * bottom}
    worst = {name: span[rule.metric.better == "lower"] * bottom}
    if ratio and name in rule.metric.denominator:
        # What a part gains, the others must give up.
        worst |= {part: 0 * bottom for part in rule.metric.denominator if part != name}
    return worst


def _with(pair: PairedScores, side: ArmScores, columns: dict[str, Floats]) -> PairedScores:
    changed = ArmScores(side.question, {**side.columns, **columns})
    return PairedScores(pair.ids, pair.groups, pair.kinds, (side, changed))


def _redrawn(pair: PairedScores, rng: np.random.Generator) -> PairedScores:
    """Two new runs. A mean of one draw fewer than there are repeats varies as a real one does."""
    question = pair.sides[0].question
    rows, repeats = np.argsort(question, kind="stable"), np.bincount(question)
    drawn = np.repeat(np.arange(len(repeats)), repeats - 1)
    starts = (repeats.cumsum() - repeats)[drawn]
    old, new = (
        ArmScores(drawn, {name: values[at] for name, values in side.columns.items()})
        for side in pair.sides
        for at in [rows[starts + rng.integers(0, repeats[drawn])]]
    )
    return PairedScores(pair.ids, pair.groups, pair.kinds, (old, new))


def lines(found: dict[str, Any]) -> Iterator[str]:
    yield f"{_title(found)}, {found['experiments']} experiments a row.\n"
    yield f"{'True loss':<11}{'How':<31}{'Passes':>7}{'Inconclusive':>14}{'Blocks':>8}"
    for row in found["rates"]:
        how = _SHAPES.get(row["shape"], "no change")
        shares = f"{row['pass']:>7.0%}{row['inconclusive']:>14.0%}{row['block']:>8.0%}"
        yield f"{row['loss']:<11.3g}{how:<31}{shares}"
    yield ""
    yield from (f"Note: {' '.join(note.split())}" for note in found["notes"])


def _title(found: dict[str, Any]) -> str:
    size = f"{found['questions']} questions of {found['repeats']} repeats"
    return f"Simulated from {size} with {', '.join(found['models'])}"


def plot(found: dict[str, Any], path: Path) -> None:
    figure = Figure(figsize=(8, 3.6), layout="constrained")
    panels = figure.subplots(1, 2, sharey=True)
    for axes, (shape, title) in zip(panels, _SHAPES.items(), strict=True):
        rows = [row for row in found["rates"] if row["shape"] in (shape, "none")]
        for verdict, (colour, style) in _STYLES.items():
            losses, shares = ([row[key] for row in rows] for key in ("loss", verdict))
            axes.plot(losses, shares, style, color=colour, label=verdict)
        axes.axvline(found["margin"], color="#1d2530", linewidth=0.8, label="margin")
        axes.set_title(title.capitalize(), fontsize=10)
        axes.set_xlabel(f"True loss in {found['metric']}", parse_math=False)
        axes.set_ylim(-0.04, 1.04)
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.spines[["top", "right"]].set_visible(False)
    panels[0].set_ylabel("Share of verdicts")
    figure.legend(
        *panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=4, frameon=False
    )
    figure.suptitle(_title(found), fontsize=11, parse_math=False)
    figure.savefig(path, dpi=150)
