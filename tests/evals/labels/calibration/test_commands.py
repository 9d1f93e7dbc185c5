"""`research judge` and `research calibrate`. The labels here are made by the tests."""

import csv
import json

import pytest

from evals.judges import JudgeConfig, LexicalJudge, load_judge
from evals.judges.cards import card_status, find_card
from evals.judges.split import in_fit_split
from tests.support.llm_judge import answer
from tests.support.openai_server import OpenAIServer, completion


@pytest.fixture
def research(cli):
    # A later setting wins.
    return lambda command, *rest: cli(command, "--set=judge.name=lexical", *rest)


def write(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def labelled(count):
    """Evidence with most of a claim's words is labelled no, so the threshold has to rise."""
    for n in range(count):
        claim = f"Shop {n} bakes fresh rye bread."
        yield {"claim": claim, "evidence": claim, "label": "yes"}
        yield {"claim": claim, "evidence": f"Shop {n} bakes bread.", "label": "partial"}


def test_judge_writes_a_line_for_each_row_in_order(research, tmp_path):
    table = "| Vendor | Fee |\n|-|-|\n| Acme | 2% |\n| Bolt | 3% |"
    rows = [{"claim": f"Acme's fee is {fee}.", "evidence": table} for fee in ("2%", "3%")]
    file = write(tmp_path / "rows.jsonl", [*rows, {"claim": "Tea is hot.", "evidence": ""}])
    for task in ("support", "coverage"):
        code, out, err = research("judge", file, "--task", task)
        lines = [json.loads(line) for line in out.splitlines()]
        assert (code, [line["supported"] for line in lines]) == (0, [True, False, False])
        assert lines[0] == {"supported": True, "score": 1} and "1 of 3 supported" in err
        assert json.loads(research("judge", file, "--task", task, "--json")[1]) == lines


def test_a_failed_judge_gives_null_and_its_cost(research, tmp_path):
    file = write(tmp_path / "rows.jsonl", [{"claim": "Tea is hot.", "evidence": "Tea is hot."}])
    with OpenAIServer(lambda body: completion("No idea.")) as server:
        sets = [f"--set=judge.{k}={v}" for k, v in server.model(cache="false").items()]
        code, out, err = research("judge", file, "--task", "support", *sets)
    assert (code, json.loads(out)) == (0, {"supported": None, "score": None})
    assert "1 unjudged" in err and "0.0006 USD" in err and "has no card" in err


def test_a_bad_row_is_refused_before_any_is_judged(research, tmp_path):
    file = write(tmp_path / "rows.jsonl", [{"claim": "a", "evidence": "b"}, {"claim": "a"}])
    code, out, err = research("judge", file, "--task", "support")
    assert (code, out) == (2, "") and "row 2: evidence is missing" in err


def test_a_team_fits_a_threshold_and_runs_use_it_with_its_card(research, tmp_path):
    rows = list(labelled(130))
    file = write(tmp_path / "mine.jsonl", rows)
    flags = ("--task", "support", "--human", "--labelled-by", "us", "--out", "mine")
    code, out, _ = research("calibrate", file, *flags)
    assert code == 0 and "The card is valid." in out
    config = JudgeConfig(card=tmp_path / "mine" / "card.json")
    judge = load_judge(config)
    status = card_status(config, judge)
    support = status.tasks["support"]
    assert status.valid and judge.support_threshold == support.threshold > 0.7
    assert (support.labelled_by, support.balanced_accuracy.estimate) == ("us", 1)
    assert support.n == sum(not in_fit_split(row["claim"]) for row in rows)
    assert status.tasks["coverage"].data_set == "SummHay"
    assert "bread" not in config.card.read_text()
    assert (tmp_path / "mine" / "reliability.png").read_bytes().startswith(b"\x89PNG")
    again = ("--task=support", "--no-fit", "--json", f"--set=judge.card={config.card}")
    assert json.loads(research("calibrate", file, *again)[1])["tasks"]["support"]["n"] == support.n
    assert "exists" in research("calibrate", file, *flags)[2]


def test_rows_are_judged_in_batches_and_each_systems_error_is_shown(research, tmp_path):
    rows = [
        {"claim": f"Shop {n} is open.", "evidence": f"Shop {n} is open.", "system": "ab"[n % 2]}
        | {"label": "no" if n % 4 == 0 else "yes"}
        for n in range(40)
    ]
    with OpenAIServer(answer) as server:
        sets = [f"--set=judge.{k}={v}" for k, v in server.model(cache="false").items()]
        file = write(tmp_path / "mine.jsonl", rows)
        code, out, _ = research("calibrate", file, "--task=support", *sets)
    assert (code, len(server.requests)) == (0, 2)
    assert "a 20 0.500 1.000 +0.500" in " ".join(out.split())
    assert "0.250 on average, and by 0.500 at most" in out and "orders 0 of 1 pairs" in out


def test_the_reported_labels_have_no_say_in_the_threshold(research, tmp_path):
    rows = list(labelled(40))
    flip = {"yes": "no", "partial": "yes"}
    flipped = [r if in_fit_split(r["claim"]) else r | {"label": flip[r["label"]]} for r in rows]
    found = []
    for name, given in (("a", rows), ("b", flipped)):
        file = write(tmp_path / f"{name}.jsonl", given)
        card = json.loads(research("calibrate", file, "--task=support", "--json", "--out", name)[1])
        found.append(card["tasks"]["support"])
    assert found[0]["threshold"] == found[1]["threshold"]
    assert [figures["balanced_accuracy"]["estimate"] for figures in found] == [1, 0]
    assert not card["valid"] and len(card["flags"]) == 3


def test_a_spreadsheet_gives_the_same_card_and_its_text_stays_text(research, tmp_path):
    rows = [*labelled(5), {"claim": "=7+9", "evidence": 'One;\n"two"', "label": "yes"}]
    with (tmp_path / "mine.csv").open("w", encoding="utf-8-sig", newline="") as file:
        table = [["My labels"], ["Claim", "Evidence", "Label"], *(r.values() for r in rows), []]
        csv.writer(file, delimiter=";").writerows(table)
    write(tmp_path / "mine.jsonl", rows)
    for kind in ("csv", "jsonl"):
        research("calibrate", f"mine.{kind}", "--task=support", "--no-fit", "--out", kind)
    cards = [(tmp_path / kind / "card.json").read_text() for kind in ("csv", "jsonl")]
    assert cards[0].replace(".csv", ".jsonl") == cards[1] and '"n": 11' in cards[1]
    assert ",'=7+9," in (tmp_path / "csv" / "disagreements.csv").read_text("utf-8")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("claim,evidence\na,b", "claim, evidence and label"),
        ("claim,evidence,label\na,b,yes\nc,d,maybe", "row 3: label is 'maybe'; use yes, no"),
        ("claim,evidence,label\na,b,", "row 2: label is ''"),
        ("claim,evidence,label\na,b, c,yes", "row 2: 4 cells"),
        ('claim,evidence,label\na,"b,yes\nc,d,no', "row 2: not valid CSV (unexpected end"),
        ("claim,evidence,label\na,b,yes\nc,d,yes", "both a yes and a no"),
        ("claim,evidence,label\n", "no rows"),
    ],
)
def test_a_bad_file_of_labels_is_refused_with_its_row(research, tmp_path, text, message):
    (tmp_path / "mine.csv").write_text(text)
    code, _, err = research("calibrate", "mine.csv", "--task", "support")
    assert code == 2 and message in err


def test_the_lexical_card_is_what_the_public_labels_give(research, public_data):
    card = json.loads(research("calibrate", "factcheck_gpt", "summhay", "--json")[1])
    assert card["version"] == LexicalJudge().version, "the default thresholds are not the fitted"
    for task, shipped in find_card(JudgeConfig(name="lexical")).tasks.items():
        measured = card["tasks"][task]["balanced_accuracy"]
        assert measured == pytest.approx(shipped.balanced_accuracy.model_dump(), abs=0.005)
