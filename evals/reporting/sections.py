"""The body of the report, written once for the page and for the Markdown."""

import json
import math
from collections.abc import Iterator

from evals.reporting.arms import title
from evals.reporting.blocks import Block, PlotBlock, Section, TableBlock, TextBlock
from evals.reporting.differences import difference_table
from evals.reporting.judge import card_blocks
from evals.reporting.labels import KEYS, label_blocks
from evals.reporting.metrics import (
    ABSENT,
    FLAG,
    OUTCOMES,
    TRAJECTORY,
    ShownMetric,
    amount,
    count,
    interval,
    p_value,
    percent,
    score,
)
from evals.stats.binary import FEWEST_DECISIVE
from research_system.files import Json

_MODES = {
    "single": "with one agent for every question",
    "multi": "with a lead and parallel workers for every question",
    "auto": "with triage choosing between one agent and a team",
    "workflow": "as a fixed sequence of steps with no agent",
}
FEWEST_TO_PLAN = 10
"""The spread of fewer questions says too little of how many are needed."""


def sections(summary: Json) -> list[Section]:
    parts = [
        ("differences", "What changed", _differences),
        ("mcnemar", "McNemar's table", _mcnemar),
        ("recall", "Recall against cost", _recall_against_cost),
        ("spend", "Spend against cap", _spend),
        ("cost", "Cost and time", _cost),
        ("passes", "Pass rate", _passes),
        ("routing", "Routing", _routing),
        ("trajectory", "Trajectory", _trajectory),
        ("judge", "Judge", _judge),
        ("faults", "Faults", _faults),
        ("power", "Power", _power),
        ("settings", "Settings", _settings),
    ]
    return [
        Section(anchor, heading, list(blocks(summary)))
        for anchor, heading, blocks in parts
        if summary["has_facts"] or anchor not in ("mcnemar", "recall", "passes")
    ]


def _titles(summary: Json) -> list[str]:
    return list(map(title, summary["arms"]))


def _pipeline_arms(summary: Json) -> list[str]:
    return [name for name, manifest in summary["manifests"].items() if not manifest["agent"]]


def _differences(summary: Json) -> Iterator[Block]:
    old, new = summary["arms"]
    yield TextBlock(_what_differs(summary))
    decides = "Only fact recall decides the answer. " if summary["has_facts"] else ""
    yield TextBlock(
        f"{title(new)} minus {old}, paired by question with repeats averaged. {decides}"
        "The intervals are not adjusted for their number: where nothing "
        "differs, about one in twenty excludes zero by chance."
    )
    yield PlotBlock(
        "differences", f"{title(new)} minus {old} for each share, with its 95% interval"
    )
    yield from difference_table(summary, OUTCOMES)
    if own := summary["own_metrics"]:
        yield TextBlock("These come from your own scorers, or were returned by the agent.")
        yield from difference_table(
            summary, {name: ShownMetric(name, write=amount) for name in own}
        )


def _what_differs(summary: Json) -> str:
    ran = [
        f"{title(name)} is {own['agent']['name']}."
        if own["agent"]
        else f"{title(name)} is the pipeline, {_MODES[own['arm']]}."
        for name, own in summary["manifests"].items()
    ]
    staged = (summary.get("diagnosis") or {}).get("difference")
    return " ".join([*ran, staged["summary"] if staged and summary["has_facts"] else ""]).strip()


def _mcnemar(summary: Json) -> Iterator[Block]:
    tests = {name: test for name in summary["slices"] if (test := summary["mcnemar"][name])}
    if not tests:
        yield TextBlock("No question was graded as passed or not in both arms.")
        return
    yield TextBlock(
        "Questions, by which arm passed them in more than half of its repeats. The exact test "
        "asks whether the two middle columns differ by more than chance."
    )
    cells = ("both", "only_baseline", "only_candidate", "neither")
    yield TableBlock(
        ["Questions", "Both", *(f"Only {arm}" for arm in summary["arms"]), "Neither", "Exact p"],
        [
            [name.capitalize(), *(f"{test[cell]:,}" for cell in cells), p_value(test["p_value"])]
            for name, test in tests.items()
        ],
    )
    # The slices' warnings only repeat these, with other counts.
    warnings = [text for text in tests["overall"]["warnings"] if "arms disagree" not in text]
    if any(t["only_baseline"] + t["only_candidate"] < FEWEST_DECISIVE for t in tests.values()):
        warnings.append(
            f"With fewer than {FEWEST_DECISIVE} questions in the middle columns, p cannot fall "
            "below 0.05."
        )
    if warnings:
        yield TextBlock(" ".join(warnings), small=True)


def _recall_against_cost(summary: Json) -> Iterator[Block]:
    if why := summary["match"]["no_ratio"]:
        yield TextBlock(f"There is no plot of recall against cost, because {why}.")
        return
    yield TextBlock(
        "A small mark is one question, averaged over its repeats. A large one is the arm's mean, "
        "with the 95% interval of its recall. Up and to the left is better. Each panel "
        "has its own scale of cost."
    )
    yield PlotBlock("recall-against-cost", "Fact recall against cost, for each question and arm")


def _by_slice_and_arm(summary: Json, key: str) -> Iterator[tuple[list[str], Json]]:
    for name in summary["slices"]:
        for arm in summary["arms"]:
            if found := summary["arms"][arm][key][name]:
                yield [name.capitalize(), arm], found


def _spend(summary: Json) -> Iterator[Block]:
    if summary["match"]["equal_budget"]:
        yield TextBlock(
            "The cap is for one run of one question, triage and verifier included. A run can hit "
            "it without spending it all: a call is sent only if its worst case fits in what is "
            "left of its agent's share."
        )
        yield PlotBlock("spend-against-cap", "The share of runs that spent each share of the cap")
    else:
        yield TextBlock(
            "Budgets were not equal: the arms were not both held to a cap in real prices."
        )
    shares = ("used", "hit_cap", "hit_other_limit")
    yield TableBlock(
        [
            "Questions",
            "Arm",
            "Cap, USD",
            "Mean USD",
            "Cap used",
            "Hit cap",
            "Hit step or time limit",
        ],
        [
            [*label, amount(s["cap_usd"]), amount(s["usd"]), *(percent(s[key]) for key in shares)]
            for label, s in _by_slice_and_arm(summary, "spend")
        ],
        labels=2,
    )


def _cost(summary: Json) -> Iterator[Block]:
    arms = [summary["arms"][arm] for arm in summary["arms"]]
    rows = [
        ["USD, all runs", *(amount(arm["usd"]) for arm in arms)],
        ["USD per passed question", *(amount(arm["usd_per_pass"]) for arm in arms)],
        *(
            [f"{unit} a run, {p}", *(amount(arm["percentiles"][column][p]) for arm in arms)]
            for column, unit in (("usd", "USD"), ("seconds", "Seconds"))
            for p in ("p50", "p95")
        ),
    ]
    yield TableBlock(["Measure", *_titles(summary)], rows)
    per_pass = "USD per passed question is the cost of all graded runs over the number that passed."
    if not (ours := _pipeline_arms(summary)):
        yield TextBlock(per_pass, small=True)
        return
    yield TextBlock(
        f"{per_pass} The table below gives each role's mean for a run; the single agent has the "
        "worker role.",
        small=True,
    )
    arms = [summary["arms"][arm] for arm in ours]
    yield TableBlock(
        ["Role", *(f"{title(arm)}, {unit}" for unit in ("USD", "tokens") for arm in ours)],
        [
            [
                role.capitalize(),
                *(amount(arm["roles"][role][unit]) for unit in ("usd", "tokens") for arm in arms),
            ]
            for role in arms[0]["roles"]
        ],
    )


def _passes(summary: Json) -> Iterator[Block]:
    rows = [
        [
            *label,
            score(found["rate"]["estimate"]),
            _rate_interval(found["rate"]),
            ", ".join(map(score, found["by_repeat"])),
            score(found["sd"]),
            *(f"{found[key]:,}" for key in ("always", "sometimes", "never")),
        ]
        for label, found in _by_slice_and_arm(summary, "passes")
    ]
    if not rows:
        yield TextBlock("No run was graded as passed or not.")
        return
    first, _ = summary["manifests"].values()
    yield TextBlock(
        f"A run passes with a recall of at least {first['pass_recall']}, "
        "nothing invented and nothing forbidden. SD is the spread of the rate over repeats. The "
        "last three columns count questions by how often they passed."
    )
    header = ["Questions", "Arm", "Rate", "95% interval", "By repeat", "SD"]
    yield TableBlock([*header, "Always", "Sometimes", "Never"], rows, labels=2)
    if any(row[3].endswith(FLAG) for row in rows):
        yield TextBlock("† Too few questions, or too few that differ, to trust it.", small=True)


def _rate_interval(rate: Json) -> str:
    return interval(rate["low"], rate["high"], sign="") + (FLAG if rate["doubts"] else "")


def _routing(summary: Json) -> Iterator[Block]:
    if not (ours := _pipeline_arms(summary)):
        yield TextBlock("Only the pipeline has a triage, and neither arm is the pipeline.")
        return
    accuracy = summary["routing"]["accuracy"]
    forced = "Both arms run triage and then overrule it. " * (ours == ["single", "multi"])
    result = (
        f"Routing accuracy is {score(accuracy['estimate'])} (95% interval "
        f"{_rate_interval(accuracy)}, {count(accuracy['n_questions'], 'question')})."
        if accuracy
        else "Routing accuracy is undefined: no run has both a kind and a choice by triage."
    )
    yield TextBlock(
        f"{result} Broad questions should go to multi and narrow ones to single. {forced}"
        f"The table counts the {ours[0]} arm's runs; a triage that made no choice is wrong."
    )
    yield TableBlock(
        ["Kind", "Triage chose single", "Triage chose multi", "No choice"],
        [
            [kind.capitalize(), *(f"{n:,}" for n in routes.values())]
            for kind, routes in summary["routing"]["matrix"].items()
        ],
    )
    if accuracy and accuracy["warnings"]:
        yield TextBlock(("† " if accuracy["doubts"] else "") + " ".join(accuracy["warnings"]), True)


def _trajectory(summary: Json) -> Iterator[Block]:
    yield TextBlock("How the arms went about their work, as means for a run.")
    yield from difference_table(summary, TRAJECTORY)


def _judge(summary: Json) -> Iterator[Block]:
    has_criteria = any(arm["totals"]["criteria"] for arm in summary["arms"].values())
    old, new = (summary["manifests"][arm]["judge"] for arm in summary["arms"])
    for judge in [old] if old == new else [old, new]:
        yield from card_blocks(judge)
    yield TableBlock(
        ["Judging", *_titles(summary)],
        [
            [
                "USD, apart from the arm's",
                *(amount(summary["arms"][a]["judge_usd"]) for a in summary["arms"]),
            ],
            *_count_rows(
                summary,
                ("Facts unjudged", "facts_unjudged", "facts"),
                ("Cited claims unjudged", "claims_unjudged", "claims_cited"),
                ("Forbidden statements unjudged", "forbidden_unjudged", "forbidden"),
                *[("Criteria unjudged", "criteria_unjudged", "criteria")] * has_criteria,
            ),
        ],
    )
    yield TextBlock(
        "What went unjudged is left out of its metric: it is neither 0 nor 1.", small=True
    )
    for task, (key, _) in KEYS.items():
        yield from label_blocks(task, summary[key])


def _faults(summary: Json) -> Iterator[Block]:
    yield TextBlock("A failed or crashed run scores 0 and is counted.")
    faults = [
        ("Runs that crashed", "crashed", "runs"),
        ("Runs that failed", "failed", "runs"),
        ("Runs with a partial report", "partial", "runs"),
        ("Runs with insufficient evidence", "insufficient_evidence", "runs"),
        ("Model calls that ended in an error", "model_errors", "model_calls"),
        ("Cited claims unsupported", "claims_unsupported", "claims_cited"),
        ("Claims uncited", "claims_uncited", "claims"),
        ("Opinions and inferences, which are not scored", "claims_opinion", "claims"),
        ("Quotes absent from their source", "quotes_absent", "quotes"),
        ("Unanswerable parts given an answer", "invented", "unanswerable"),
        ("Forbidden statements asserted", "forbidden_asserted", "forbidden"),
    ]
    yield TableBlock(["Count", *_titles(summary)], _count_rows(summary, *faults))


def _count_rows(summary: Json, *counts: tuple[str, str, str]) -> list[list[str]]:
    def cell(arm: Json, part: str, whole: str) -> str:
        n = {"runs": arm["runs"], **arm["statuses"], **arm["totals"]}
        n["claims"] = sum(n[f"claims_{kind}"] or 0 for kind in ("cited", "uncited", "opinion"))
        return ABSENT if None in (n[part], n[whole]) else f"{n[part]:,} of {n[whole]:,}"

    return [
        [label, *(cell(summary["arms"][a], *keys) for a in summary["arms"])]
        for label, *keys in counts
    ]


def _power(summary: Json) -> Iterator[Block]:
    rows = [
        [
            OUTCOMES[key].label + ("" if name == "overall" else f" ({name})"),
            f"{found['n_questions']:,}",
            (
                score(found["detectable_effect"])
                if (found["detectable_effect"] or math.inf) <= 1
                else "none"
            )
            + (FLAG if found["doubts"] else ""),
            score(found["target_effect"]),
            f"{found['questions_needed']:,}"
            if found["questions_needed"] and found["n_groups"] >= FEWEST_TO_PLAN
            else ABSENT,
        ]
        for key in ("fact_recall", "passed", "citation_precision", "honesty")
        for name in summary["slices"]
        if (found := summary["differences"][name].get(key))
    ]
    if not rows:
        yield TextBlock(
            "No measure of quality is defined in both arms, so none could show an effect."
        )
        return
    yield TextBlock(
        "What this comparison could not have seen. It finds a true difference of the detectable "
        "size 80 times in 100, and a smaller one less often. The last column gives the questions "
        "needed to find the target that often, with as many repeats as here."
    )
    yield TableBlock(
        ["Metric", "Questions", "Smallest detectable effect", "Target", "Needed"], rows
    )
    if any(row[2].endswith(FLAG) for row in rows):
        yield TextBlock("† From an interval that cannot be trusted: a rough guide.", small=True)


def _settings(summary: Json) -> Iterator[Block]:
    manifests = [dict(summary["manifests"][arm]) for arm in summary["arms"]]
    detail = [{key: m.pop(key) for key in ("config", "prompts", "prices")} for m in manifests]
    for manifest in manifests:
        del manifest["format_version"], manifest["arm"], manifest["stage"]
        # Where an agent's file lies is no business of a report that is passed around.
        if agent := manifest.pop("agent"):
            manifest["agent"] = {key: agent[key] for key in ("kind", "name", "hash") if agent[key]}
        manifest["judge"] = {k: v for k, v in manifest["judge"].items() if k != "card"}
        manifest["suite"] = {
            k: v for k, v in manifest["suite"].items() if k not in ("note", "unread")
        }
        manifest["scorers"] = {own["name"]: own["hash"] for own in manifest["scorers"]}
    yield _settings_table(summary, manifests, "")
    yield _settings_table(
        summary, detail, "Configuration, prompt hashes and prices per million tokens"
    )


def _settings_table(summary: Json, settings: list[Json], folded: str) -> TableBlock:
    old, new = (dict(_flatten(arm)) for arm in settings)
    first, second = summary["arms"]
    rows = []
    for key in old | new:
        one, other = old.get(key, "unset"), new.get(key, "unset")
        rows.append([key, one if one == other else f"{first}: {one}; {second}: {other}"])
    return TableBlock(["Setting", "Value"], rows, labels=2, folded=folded)


def _flatten(settings: Json, prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in settings.items():
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value if isinstance(value, str) else json.dumps(value)
