import asyncio

import pytest
from markdown_it import MarkdownIt

from research_system import Config, InputError, research
from research_system.models.protocol import Rejected
from research_system.pipeline.render import escape
from research_system.text import count_tokens
from tests.support import world
from tests.support.scripted import ScriptedModel, investigate, payload, spans

URL = "https://alder.example/"
FACT = "The fee of Alder is 2.9%."
MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])
MANY = [f"Firm{n}" for n in range(60)]
MANY_PAGES = [world.page(name, f"The fee of {name} is {n}%.") for n, name in enumerate(MANY)]


def in_turn(*replies):
    replies = iter(replies)
    return lambda _: next(replies)


def note(quote=FACT, url=URL):
    return "note", {"findings": [{"claim": FACT, "url": url, "quote": quote}]}


def writes(*claims):
    return lambda _: {"claims": [{"text": text, "finding_ids": ids} for text, ids in claims]}


def refuses(_):
    raise Rejected("no")


def many(model=None, /, *, attributes="fee", **settings):
    question = f"Give the {attributes} of {', '.join(MANY)}."
    model = model or ScriptedModel()
    model.steps["triage"] = lambda _: {"steps": [{"id": 1, "text": "?"}]}
    limits = {"single": {"max_steps": 500}, "budget": {"max_usd": 5}}
    return investigate(question, model, mode="single", pages=MANY_PAGES, **limits | settings)


def test_the_steps_run_in_order_and_each_role_is_charged():
    report = investigate(world.PARTLY_ANSWERABLE)
    steps = ["triage", "plan", "research", "gap check", "synthesis", "verification"]
    assert [span.name for span in spans(report, "step")] == steps
    for role in ("triage", "lead", "worker", "verifier"):
        calls = [span for span in spans(report, "model") if span.details["role"] == role]
        assert report.cost_by_role[role].usd == pytest.approx(sum(span.usd for span in calls))
        assert all(span.model and span.prompt_hash and span.usd for span in calls)
    assert [span.name for span in report.trace if span.parent_id is None] == ["research"]


def test_a_claim_can_be_walked_back_to_its_page():
    report = investigate(world.FAN_OUT)
    findings = {finding.finding_id: finding for finding in report.findings}
    pages = {page.hash: page for page in world.PAGES}
    assert len(report.claims) == 4
    for claim in report.claims:
        finding = findings[claim.finding_ids[0]]
        fetch = above = report.trace[finding.fetch_span_id]
        while above.kind != "agent":
            above = report.trace[above.parent_id]
        assert (fetch.name, above.name) == ("fetch", finding.agent_id)
        assert finding.quote in pages[fetch.details["page_hash"]].text


def test_references_are_numbered_once_each():
    markdown = investigate(world.BROAD).markdown
    assert "- The fee of Birch is 1.4%. [2]\n- The home of Birch is Zürich. [2]" in markdown
    assert "\n2. About Birch (2026-03-01) <https://birch.example/>\n3. About Cedar" in markdown


@pytest.mark.parametrize(
    "noted", [note("The fee of Alder is 0%."), note(url="https://unseen.example/"), note("")]
)
def test_an_invented_quote_or_source_never_becomes_a_finding(noted):
    agent = in_turn([("search", {"query": "Alder"})], [noted], [("finish", {"answer": ["0%"]})])
    report = investigate(world.NARROW, ScriptedModel(agent=agent))
    assert (report.findings, report.status) == ([], "insufficient_evidence")
    assert report.unanswered == [world.NARROW]
    assert len(spans(report, name="reject")) == 1


def test_an_agent_may_correct_a_quote_that_was_rejected_as_it_finished():
    finish = ("finish", {})
    agent = in_turn([("search", {"query": "Alder"})], [note("Fee: 2.9"), finish], [note(), finish])
    assert investigate(world.NARROW, ScriptedModel(agent=agent)).status == "done"


def test_sources_that_disagree_are_both_shown_with_their_dates():
    assert (
        "## Sources that disagree\n\n"
        "- According to dogwood.example (2026-03-01): The fee of Dogwood is 2.0%. [1]\n"
        "- According to dogwood.example (2021-05-09): The fee of Dogwood is 4.0%. [2]\n"
    ) in investigate(world.CONFLICT).markdown


def test_the_lead_sees_no_page_and_the_verifier_has_no_tools():
    model = ScriptedModel()
    investigate(world.NARROW, model)
    [writing], [checking] = model.asked("synthesize"), model.asked("verify")
    assert "Welcome" not in writing.messages[1].content
    assert writing.tools == checking.tools == ()


def test_without_evidence_the_lead_is_not_asked_to_write():
    model = ScriptedModel()
    report = investigate(world.UNANSWERABLE, model)
    assert (report.status, report.claims) == ("insufficient_evidence", [])
    assert "## Unanswered\n\n- Zelkova: fee" in report.markdown
    assert not model.asked("synthesize")


@pytest.mark.parametrize("agent", [refuses, lambda _: asyncio.sleep(10**6)])
def test_a_model_that_never_answers_is_a_failure_and_not_a_lack_of_evidence(agent):
    report = investigate(world.BROAD, ScriptedModel(agent=agent))
    assert report.status == "failed"
    assert "No evidence" not in report.markdown


@pytest.mark.parametrize("ids", [["a-1"], ["made-up"], []])
def test_an_unsupported_claim_is_removed_or_marked(ids):
    model = ScriptedModel(synthesize=writes((FACT, ["a-1"]), ("Alder is free.", ids)))
    removed = investigate(world.NARROW, model)
    assert [claim.text for claim in removed.claims] == [FACT]
    assert "free" not in removed.markdown
    marked = investigate(world.NARROW, model, report={"unsupported": "mark"})
    assert [claim.verified for claim in marked.claims] == [True, False]
    assert f"{FACT} [1] Alder is free." in marked.markdown
    assert marked.markdown.count("*(unverified)*") == 1


@pytest.mark.parametrize("unsupported", ["remove", "mark"])
def test_a_report_with_no_supported_claim_has_insufficient_evidence(unsupported):
    model = ScriptedModel(synthesize=writes(("Alder is free.", ["a-1"])))
    report = investigate(world.NARROW, model, report={"unsupported": unsupported})
    assert (report.status, report.unanswered) == ("insufficient_evidence", ["Alder: fee"])


@pytest.mark.parametrize(("mode", "agent"), [("single", "a"), ("multi", "w1")])
def test_a_part_whose_claim_was_removed_is_unanswered_in_both_arms(mode, agent):
    lead = writes((FACT, [f"{agent}-1"]), ("Alder is on Mars.", [f"{agent}-2"]))
    report = investigate(
        "Give the fee and home of Alder.", ScriptedModel(synthesize=lead), mode=mode
    )
    assert report.unanswered == ["Alder: home"]


def test_a_sub_question_that_the_lead_left_out_is_listed_but_a_look_up_is_not():
    lead = writes((FACT, ["w2-1"]), ("The fee of Birch is 1.4%.", ["w3-1"]))
    report = investigate(world.FAN_OUT, ScriptedModel(synthesize=lead))
    assert report.unanswered == ["Give the fee of Cedar."]


@pytest.mark.parametrize("verifier", [refuses, lambda _: {"checks": []}])
def test_a_claim_that_could_not_be_checked_is_marked(verifier):
    report = investigate(world.NARROW, ScriptedModel(verify=verifier))
    assert report.status == "partial"
    assert f"{FACT} [1] *(unverified)*" in report.markdown


def test_when_the_lead_fails_the_findings_are_verified_as_they_stand():
    report = investigate(world.BROAD, ScriptedModel(synthesize=refuses))
    assert (report.status, sum(claim.verified for claim in report.claims)) == ("partial", 6)


def test_findings_that_do_not_fit_the_leads_context_are_condensed_first():
    model = ScriptedModel()
    report = many(model, roles={"lead": {"context_tokens": 3_000}})
    seen = [f["id"] for request in model.asked("condense") for f in payload(request)["findings"]]
    assert len(set(seen)) == 60
    assert all(
        r.estimated_tokens + r.max_tokens <= 3_000 for r in model.requests if r.role == "lead"
    )
    assert len(report.claims) > 10
    assert all(claim.verified for claim in report.claims)


def test_a_long_report_is_cut_to_its_limit_and_agrees_with_its_claims():
    report = many(report={"max_tokens": 400})
    assert count_tokens(report.markdown) <= 400
    assert report.markdown.count("The fee") == len(report.claims) < 60
    assert report.status == "partial"


def test_a_long_list_of_gaps_does_not_crowd_out_the_claims():
    report = many(
        attributes="fee, " + "x" * 150,
        agent={"max_output_tokens": 8_000},
        report={"max_tokens": 1_500},
    )
    assert len(report.unanswered) == 60
    assert len(report.claims) > 20
    assert count_tokens(report.markdown) <= 1_500


@pytest.mark.parametrize(
    "text",
    [
        "<script>alert(1)</script>",
        "![x](https://a.example/x.png) [y](javascript:z) [1]",
        "# Heading #",
        "1. *a* _b_ `c` ~~d~~ &amp; \\",
        "2) a | b",
        "> quote",
        "---",
        "+ item",
    ],
)
def test_text_stays_text_in_markdown(text):
    for template in ("- {}", "## {}", "> {}"):
        tokens = MARKDOWN.parse(template.format(escape(text)))
        [inline] = [token for token in tokens if token.type == "inline"]
        assert [(child.type, child.content) for child in inline.children] == [("text", text)]


def test_a_page_cannot_add_markup_sections_or_terminal_codes_to_the_report():
    odd = "<img src=x>\x1b[2J\u202e"
    page = world.page("Alder", f"The fee of Alder is {odd}.", date=odd, path=odd)
    claim = {"section": "References", "text": f"The fee of Alder is {odd}.", "finding_ids": ["a-1"]}
    model = ScriptedModel(synthesize=lambda _: {"claims": [claim], "unanswered": ["a\n## Sources"]})
    markdown = investigate(world.NARROW, model, pages=[page]).markdown
    html = MARKDOWN.render(markdown)
    assert "The fee of Alder is &lt;img" in html
    assert "<img" not in html
    assert markdown.replace("\n", "").isprintable()
    assert (html.count("<h2>"), html.count("<h2>References")) == (3, 1)


@pytest.mark.parametrize(
    ("question", "options", "message"),
    [
        (" ", {}, "empty"),
        ("x" * 8_001, {}, "longer than"),
        ("Why?", {"mode": "both"}, "mode is"),
        ("Why?", {"config": Config(corpus="no-such.jsonl")}, "no such file"),
        ("Why?", {"config": Config(prompts="no-such")}, "no such folder"),
    ],
    ids=["empty", "long", "mode", "corpus", "prompts"],
)
def test_bad_input_is_refused(question, options, message):
    with pytest.raises(InputError, match=message):
        asyncio.run(research(question, **options))
