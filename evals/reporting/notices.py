"""What a reader must know before acting on the answer. An alert may overturn it."""

from collections.abc import Iterator, Sequence

from evals.reporting.judge import card_flags, card_note
from evals.reporting.labels import label_alerts, label_notes
from evals.reporting.metrics import count, percent
from evals.runs.overview import unread_note
from research_system.config import EMBEDDED_MODEL
from research_system.files import Json

COMMON = 0.05
"""A fault in this share of cases can move recall by as much as the margin."""
MUCH_UNUSED = 0.5

_MUST_MATCH = {
    "max_usd": "cap",
    "suite": "suite",
    "judge": "judge",
    "models": "models",
    "prices": "prices",
    "prompts": "prompts",
    "pass_recall": "pass threshold",
    "code_hash": "code",
    "config": "settings",
}


def notices(figures: Json, of_runs: Sequence[str] = ()) -> list[dict[str, str]]:
    """Alerts first, then notes."""
    manifests = list(figures["manifests"].values())
    alerts = [
        *(_unequal(*manifests) if figures["match"]["equal_budget"] else _uncapped(figures)),
        *_faults(figures),
        *label_alerts(figures),
        *(note for m in manifests for note in unread_note(m["suite"]["unread"])),
        *(flag for m in manifests for flag in card_flags(m["judge"])),
    ]
    if fault := figures["labels_error"]:
        alerts.append(f"Labels in this folder were not used. {fault}")
    notes = [
        *of_runs,
        *(_suite_note(m["suite"]) for m in manifests if m["suite"]["note"]),
        *_embedded_model(manifests),
        *(note for m in manifests for note in card_note(m["judge"])),
        *label_notes(figures),
        *_budget(figures["arms"], figures["slices"], figures["match"]["equal_budget"]),
        *_left_out(figures["differences"]["overall"]["fact_recall"]),
    ]
    return [
        {"level": level, "text": text}
        for level, texts in (("alert", alerts), ("note", notes))
        for text in dict.fromkeys(texts)
    ]


def _suite_note(suite: Json) -> str:
    return f'Suite "{suite["name"]}". {suite["note"]}'


def _embedded_model(manifests: list[Json]) -> Iterator[str]:
    models = [pair for m in manifests if not m["agent"] for pair in m["models"].items()]
    roles = dict.fromkeys(role for role, model in models if model == EMBEDDED_MODEL)
    if roles:
        everywhere = all(model == EMBEDDED_MODEL for _, model in models)
        where = "every role" if everywhere else f"some roles ({', '.join(roles)})"
        where += " of the pipeline" if any(manifest["agent"] for manifest in manifests) else ""
        yield (
            f"The embedded model, {EMBEDDED_MODEL}, ran {where}. It reads no instructions, so "
            "this result is no evidence about prompts or LLMs. Its prices are nominal, and "
            "its times hold no wait for a server."
        )


def _uncapped(figures: Json) -> Iterator[str]:
    spends = {name: arm["spend"]["overall"] for name, arm in figures["arms"].items()}
    agents = " or ".join(name for name, own in spends.items() if own["cap_usd"] is None)
    why = figures["match"]["no_ratio"]
    unheld = f": the cap did not hold {agents}" * bool(agents)
    yield (
        f"Budgets were not equal{unheld}, so a difference may come from spending more."
        + (f" Costs are not compared, because {why}." if why else "")
    )


def _unequal(old: Json, new: Json) -> Iterator[str]:
    old, new = ({**m, "config": {**m["config"], "mode": None}} for m in (old, new))
    is_own = ("models", "prices", "prompts") if old["agent"] or new["agent"] else ()
    same = {key: label for key, label in _MUST_MATCH.items() if key not in is_own}
    if differ := [label for key, label in same.items() if old[key] != new[key]]:
        yield (
            f"The arms differ in more than their number of agents: {', '.join(differ)}. "
            "This is not a like-for-like comparison."
        )


def _faults(figures: Json) -> Iterator[str]:
    decisive = any(verdict["rests_on_failures"] for verdict in figures["verdicts"].values())
    for name, arm in figures["arms"].items():
        failed, totals = arm["statuses"]["failed"] + arm["statuses"]["crashed"], arm["totals"]
        faults = [
            (failed, arm["runs"], "runs failed or crashed", decisive),
            (totals["model_errors"], totals["model_calls"], "model calls ended in an error", False),
            (totals["web_errors"], totals["web_calls"], "calls to the web went unanswered", False),
            (totals["workers_failed"], totals["workers"], "workers ended in an error", False),
            (totals["facts_unjudged"], totals["facts"], "facts went unjudged", False),
            (totals["claims_unjudged"], totals["claims_cited"], "claims went unjudged", False),
        ]
        common = [
            f"{part:,} of {whole:,} {what} ({percent(part / whole)})"
            for part, whole, what, matters in faults
            if part and whole and (matters or part / whole >= COMMON)
        ]
        if common:
            yield (
                f"In the {name} arm {' and '.join(common)}. That is enough to explain the "
                "result: find the cause before you rely on it."
            )
        if covered := totals.get("model_calls_fallback"):
            yield (
                f"In the {name} arm a fallback answered {count(covered, 'model call')}, so this is"
                " no evidence about the first model. Run it again, into a new folder."
            )
        if over := arm["spend"]["overall"]["over_cap"]:
            yield f"In the {name} arm {count(over, 'run')} spent more than the cap."


def _budget(arms: Json, slices: list[str], equal: bool) -> Iterator[str]:
    # One cap serves both kinds, so a mean over both describes neither.
    used = {
        kind: {name: arm["spend"][kind]["used"] for name, arm in arms.items()}
        for kind in slices[1:] or slices
    }
    shares = [
        ("" if kind == "overall" else f"on {kind} questions ")
        + " and ".join(f"{name} spent {percent(share)}" for name, share in by_arm.items())
        for kind, by_arm in used.items()
        if any(share is not None and share < MUCH_UNUSED for share in by_arm.values())
    ]
    if shares and equal:
        yield f"Much of the cap went unused: {'; '.join(shares)}. An equal cap is not equal spend."
    spends = {name: arm["spend"]["overall"] for name, arm in arms.items()}
    for name, spend in spends.items():
        if spend["cap_usd"] and (spend["hit_other_limit"] or 0) >= COMMON:
            yield (
                f"A step or time limit stopped an agent in {percent(spend['hit_other_limit'])} of "
                f"the {name} arm's runs, so that arm was not always free to use its cap."
            )


def _left_out(recall: Json | None) -> Iterator[str]:
    """The warnings begin with the doubts, which the answer has stated."""
    for warning in recall["warnings"][len(recall["doubts"]) :] if recall else ():
        yield f"Fact recall, overall. {warning}"
