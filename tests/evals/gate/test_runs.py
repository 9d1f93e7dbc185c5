"""The command on finished runs, which are synthetic."""

import json
import shutil
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from markdown_it import MarkdownIt

from evals.gate import assert_passes
from evals.labels.sample import open_sample
from evals.labels.store import Labeller, add_labels
from evals.labels.tasks import COVERAGE
from evals.runs import load_runs
from research_system.config import ROLES
from research_system.files import write_jsonl
from tests.evals.labels.folders import write_facts
from tests.support.synthetic import card

PAID = {"models": dict.fromkeys(ROLES, "openai/m")}
LOSS = {"broad": -0.2, "narrow": -0.2}


def policy(text):
    Path("policy.toml").write_text(f"format_version = 1\n{text}")
    return "--policy", "policy.toml"


def judge(**changes):
    return {"judge": {"name": "lexical", "version": "1", "card": card()} | changes}


def down(scores, every=4):
    hit = scores.index % every == 0
    return scores.assign(
        model_errors=hit * 3,
        status=np.where(hit, "failed", "done"),
        fact_recall=scores.fact_recall.mask(hit, 0),
    )


def test_the_judges_card_scales_the_margin(folder, gate):
    old, new = folder("old"), folder("new", broad=-0.03, narrow=-0.03)
    got = gate(old, new)
    assert got.code == 1 and got.check("fact_recall")["margin"] == pytest.approx(0.05 * 0.56)
    assert got.check("uncited_share")["margin"] == 0.05
    assert any("scaled by 0.56" in note for note in got.json["notes"])
    assert gate(old, new, *policy("[primary]\nfact_recall = 0.1\n[slices]")).code == 0


@pytest.mark.parametrize(
    ("name", "manifest"), [("suite or judge", judge(version="2")), ("stage", {"stage": "triage"})]
)
def test_a_run_that_the_baseline_cannot_be_brought_to_is_refused(folder, gate, name, manifest):
    got = gate(folder("old"), folder("new", manifest=manifest))
    assert got.code == 2 and f"another {name}" in got.err and not got.out


@pytest.mark.parametrize(
    ("lack", "why"),
    [
        ({"claims_unjudged": 1, "claims_supported": 9}, "The judge failed on 240"),
        ({"facts": 10, "facts_unjudged": 1}, "The judge failed on 240"),
        ({"edit": lambda scores: scores[1:]}, "has 239 rows"),
        ({"manifest": judge(card=None)}, "no valid card"),
        ({"manifest": judge(card=card(valid=False, valid_tasks=["coverage"]))}, "for citation"),
        ({"edit": down}, "The provider failed"),
        ({"manifest": {"prompts": {"plan": "new"}}}, "plan.md: builtin/extractive reads no"),
        ({"manifest": {"config": {"workers": {"max_steps": 2}}}}, "no task took the multi route"),
    ],
)
def test_lacking_evidence_is_inconclusive_and_a_real_loss_still_blocks(folder, gate, lack, why):
    old = folder("old")
    got = gate(old, folder("new", **lack))
    assert (got.code, got.json["verdict"]) == (3, "inconclusive") and why in got.why
    assert gate(old, folder("worse", **lack, **LOSS)).code == 1


def test_an_outage_in_the_baseline_lets_nothing_pass(folder, gate):
    assert gate(folder("old", down), folder("new")).code == 3


def test_calls_that_a_tighter_limit_ended_are_no_outage(folder, gate):
    old, new = (
        folder(name, edit, manifest={"config": {"model": {"timeout_seconds": seconds}}})
        for name, edit, seconds in (("old", lambda s: s, 60), ("new", down, 0.1))
    )
    assert gate(old, new).code == 1


def test_few_questions_pass_only_where_nothing_changed(folder, gate):
    old, same = (folder(name, questions=6, manifest={"code_hash": "c"}) for name in "ab")
    assert gate(old, same).json["identical"] and gate(old, same).code == 0
    assert gate(old, folder("code", questions=6)).code == 3
    assert (
        gate(old, folder("noise", questions=6, manifest={"code_hash": "c"}, broad=1e-3)).code == 3
    )


def test_time_blocks_only_on_one_machine_and_a_real_model(folder, gate):
    slow = {"edit": lambda scores: scores.assign(seconds=scores.seconds * 3)}
    embedded = gate(folder("a"), folder("b", **slow), "--same-machine")
    old, new = folder("old", manifest=PAID), folder("new", manifest=PAID, **slow)
    for got in (embedded, gate(old, new)):
        assert got.code == 0 and got.check("p95_seconds")["outcome"] == "not_judged"
    assert gate(old, new, "--same-machine").code == 1
    assert gate(old, new, *policy('[primary]\nseconds = "10%"')).code == 3
    for machines, code in (("xy", 0), ("xx", 1)):
        for path, machine in zip((old, new), machines, strict=True):
            (path / "gate.json").write_text(json.dumps({"machine": machine}))
        assert gate(old, new).code == code


def test_the_policy_may_let_inconclusive_go_on_but_no_block_or_release(folder, gate):
    old, few = folder("old", questions=6), folder("few", questions=6)
    lenient = policy('inconclusive = "pass"')
    got = gate(old, few, *lenient, "--junit", "j.xml")
    assert (got.code, got.json["verdict"]) == (0, "inconclusive")
    assert ElementTree.parse("j.xml").find("testsuite").get("failures") == "0"
    assert gate(old, few, *lenient, "--release").code == 3
    assert gate(old, folder("worse", questions=6, **LOSS), *lenient).code == 1


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[primary]\nfact_recal = 0.05", "did you mean fact_recall"),
        ("[primary]", "at least one primary"),
        ("[guard]\nusd = 1", "guard is not a known key"),
        ('[guards]\nusd = "ten"', "guards.usd"),
        ("[floors]\nquotes_in_source = 99", "outside 0 to 1"),
        ("[slices]\nfact_recall = {wide = 0.1}", '"wide"'),
        ("[primary]\nfact_recall = 0,05", "line 3"),
    ],
)
def test_a_bad_policy_is_refused_with_its_cause(folder, gate, text, cause):
    old = folder("old", questions=2)
    got = gate(old, old, *policy(text))
    assert got.code == 2 and "policy.toml" in got.err and cause in got.err


def test_a_flag_that_would_be_ignored_is_refused(folder, gate):
    old = folder("old", questions=2)
    got = gate(old, old, "--set", "seed=1")
    assert got.code == 2 and "--set has no effect" in got.err


def test_text_stays_text_in_each_format(folder, cli):
    text = "<b>x</b> | [a](https://e.example) @me \x1b[2J\x00\n::error::]]> #1"
    old, new = folder("old"), folder("new", **LOSS)
    rows = ({"id": f"q{n:03}", "question": text, "markdown": ""} for n in range(120))
    write_jsonl(new / "reports.jsonl", rows)
    files = ("--markdown", "out/g.md", "--junit", "out/g.xml")
    got = cli("gate", "--baseline", old, "--candidate", new, *files)
    assert got.code == 1 and "<b>x</b>" in got.out
    assert "\x1b" not in got.out and "\n::" not in got.out
    html = MarkdownIt().enable("table").render(Path("out/g.md").read_text())
    assert "&lt;b&gt;x&lt;/b&gt; | [a]" in html and "<b>" not in html and "<a " not in html
    suite = ElementTree.parse("out/g.xml").find("testsuite")
    failed = {case.get("name") for case in suite if case.find("failure") is not None}
    assert {"verdict", "fact_recall"} <= failed and "usd" not in failed
    assert "<b>x</b>" in suite.find("system-out").text


def test_the_questions_that_lost_most_come_first(folder, gate):
    def edit(scores):
        drops = scores.question_id.map({"q007": 0.1, "q011": 0.2}).fillna(0)
        return scores.assign(fact_recall=scores.fact_recall - drops)

    losses = gate(folder("old"), folder("new", edit)).json["losses"]
    assert [loss["question"] for loss in losses] == ["What of q011?", "What of q007?"]


def test_the_assertion_fails_with_the_report(folder):
    old = folder("old")
    assert assert_passes(old, folder("new")).verdict == "pass"
    with pytest.raises(AssertionError, match=r"fact_recall is worse by 0\.2"):
        assert_passes(old, folder("worse", **LOSS))


def label(path, count=100, wrong=0, kind="person"):
    claims = (
        {"id": f"q{n:03}", "number": 1, "claim": f"{n}", "evidence": path.name, "supported": True}
        for n in range(120)
    )
    write_jsonl(path / "claims.jsonl", claims)
    sample = open_sample(path, load_runs(path))
    labels = {item.id: n >= wrong for n, item in enumerate(sample.items[:count])}
    add_labels(sample, Labeller("test", kind), labels)
    return path


def test_a_release_needs_100_labels_by_people(folder, gate):
    old = folder("old")
    for new in (folder("none"), label(folder("few"), 99), label(folder("model"), kind="model")):
        got = gate(old, new, "--release")
        assert got.code == 3 and "needs 100" in got.why
    assert gate(old, label(folder("enough")), "--release").code == 0


def test_a_release_is_judged_on_the_corrected_precision(folder, gate):
    old, new = folder("old"), label(folder("new"), wrong=40)
    assert gate(old, new).code == 0
    unsure = gate(old, new, "--release")
    assert unsure.code == 3 and "lenient judge" in unsure.why
    assert gate(old, new, "--release", *policy("[floors]\ncitation_precision = 0.8")).code == 1
    assert gate("kept", label(old), "--accept").code == 0
    got = gate("kept", new, "--release")
    assert got.code == 1 and got.check("corrected_precision")["estimate"] == pytest.approx(-0.4)


def label_facts(path, count=100, kind="person"):
    sample = open_sample(path, load_runs(path), COVERAGE)
    labels = {item.id: item.claim in item.evidence for item in sample.items[:count]}
    add_labels(sample, Labeller("test", kind), labels)
    return path


def test_a_release_is_blocked_by_a_loss_of_recall_that_only_labels_show(folder, gate):
    old, new = write_facts(label(folder("old"))), write_facts(label(folder("new")), missed=1)
    assert gate(old, new, "--release").code == 0
    unsure = gate(old, label_facts(new), "--release")
    assert unsure.code == 3 and "lenient judge" in unsure.why
    assert gate(old, new, "--release", *policy("[floors]\nfact_recall = 0.9")).code == 1
    assert gate("kept", label_facts(old), "--accept").code == 0
    got = gate("kept", new, "--release")
    assert got.code == 1
    assert got.check("corrected_recall")["estimate"] == pytest.approx(-0.25, abs=0.08)
    assert any("would block a loss of 0." in note for note in got.json["notes"])


def test_labels_on_the_baseline_give_the_judges_scaling(folder, gate):
    def margin(judge):
        old = label_facts(write_facts(folder(f"old-{judge(False)}"), missed=1, judge=judge))
        return gate(old, old).check("fact_recall")["margin"]

    assert margin(lambda stated: stated) == 0.05 and margin(lambda stated: True) == 0


def test_labelled_facts_let_an_equal_candidate_ship_but_cannot_be_left_half_done(folder, gate):
    old, new = (write_facts(label(folder(name)), missed=1, judge=bool) for name in ("old", "new"))
    assert gate(old, label_facts(new, kind="model"), "--release").code == 0
    shutil.rmtree(new / "labels" / "coverage")
    for baseline, count in ((old, 30), (label_facts(write_facts(folder("done"), missed=1)), 0)):
        few = label_facts(write_facts(label(folder(f"few{count}")), missed=1), count)
        got = gate(baseline, few, "--release")
        assert got.code == 3 and f"it has {count}." in got.why and "--task coverage" in got.why
    got = gate(label_facts(old), label_facts(new), "--release")
    assert (got.code, got.check("corrected_recall")["outcome"]) == (0, "pass")


def test_a_harsh_judges_baseline_does_not_pass_a_corrected_recall(folder, gate):
    old, new = (write_facts(label(folder(name)), judge=lambda _: False) for name in ("old", "new"))
    got = gate(old, label_facts(new), "--release").check("corrected_recall")
    assert (got["outcome"], got["estimate"]) == ("not_judged", None)


def test_accept_replaces_a_baseline_and_nothing_else(folder, gate, cli):
    old, new = folder("old"), folder("new", **LOSS)
    before = (old / "scores.csv").read_bytes()
    assert gate(old, new, "--accept").code == 2 and (old / "scores.csv").read_bytes() == before
    assert gate("kept", old, "--accept").code == 0
    assert gate("kept", new).code == 1
    assert cli("analyze", "kept", new, "--json").json["estimate"] == pytest.approx(-0.2)
    Path("kept/README.md").write_text("mine")
    assert gate("kept", folder("outage", down), "--accept").code == 2
    assert gate("kept", new).code == 1
    assert gate("kept", new, "--accept").code == 0
    assert gate("kept", new).json["identical"] and Path("kept/README.md").read_text() == "mine"


def test_the_self_test_shows_what_the_policy_can_catch(folder, cli, monkeypatch):
    monkeypatch.setattr("evals.gate.selftest.EXPERIMENTS", 10)
    got = cli("gate", "--baseline", folder("old"), "--self-test", "--json").json
    rates = {(round(row["loss"], 3), row["shape"]): row for row in got["rates"]}
    assert rates[0, "none"]["pass"] == 1 and rates[0.1, "spread"]["block"] == 1
    assert rates[0.05, "collapse"]["block"] < rates[0.05, "spread"]["block"]
    assert Path(got["plot"]).read_bytes().startswith(b"\x89PNG")
    assert cli("gate", "--baseline", folder("one", repeats=1), "--self-test").code == 2


@pytest.mark.parametrize("role", ["guards", "primary"])
@pytest.mark.parametrize("judged", [0, 1])
def test_citations_that_become_unjudged_do_not_pass(folder, gate, role, judged):
    unread = {"claims_unjudged": 10 - judged, "claims_supported": judged}
    rules = "[primary]\ncitation_precision = 0.1\n[guards]\n[slices]" if role == "primary" else ""
    got = gate(folder("old"), folder("new", **unread), *policy(rules))
    assert got.code == 3 and "had no page for them" in got.why
    assert got.check("citation_precision")["outcome"] == "not_judged"
