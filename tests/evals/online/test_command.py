import json

import pytest

from evals.online import analyze, simulate

ROWS = """User ID,arm,score,usd,clicks,shown
1,A,1,0.5,1,2
1,A,3,1.25,0,2
2,A,4,0.5,1,4
3,B,5,0.5,2,2
4,B,7,0.5,1,2
4,B,,0.5,0,0
"""
FLAGS = ["--unit", "User ID", "--variant", "arm", "--control", "A", "--metric", "score"]
AGGREGATES = """day,variant,metric,users,mean,variance
2026-01-01,control,m,100,1,1
2026-01-01,new,m,100,1,1
2026-01-02,control,m,900,1,1
2026-01-02,new,m,900,2,1
"""


@pytest.fixture
def ab(cli, tmp_path):
    def run(text, *flags):
        (path := tmp_path / "export.csv").write_text(text)
        return cli("ab", path, *flags)

    return run


def test_json_gives_the_difference_by_user_and_says_what_was_left_out(ab):
    code, out, _ = ab(ROWS, *FLAGS, "--metric", "clicks/shown", "--max-usd", "1", "--json")
    result = json.loads(out)
    assert (code, result["srm_p_value"], result["users"]) == (0, 1, {"A": 2, "B": 2})
    score = result["metrics"]["score"]
    assert score["low"] < score["estimate"] == 3 < score["high"]
    assert score["peeking_safe"]["p_value"] is None
    assert result["metrics"]["clicks/shown"]["estimate"] == 0.5
    assert "0 of 3 rows in A and 1 of 3 rows in B" in result["notes"][0]
    [alert] = result["alerts"]
    assert "row 3, at 1.25 USD against 1" in alert


def test_daily_aggregates_say_when_the_alarm_began(ab):
    _, out, _ = ab(AGGREGATES, "--day", "day", "--guardrail", "m=+5%")
    assert "ALARM: m rose from 1 to 2, past its margin of +5%." in out
    assert "The first alarm was on 2026-01-02." in out


def test_a_third_arm_counts_in_the_split_but_not_in_the_difference(ab):
    _, out, _ = ab(ROWS + "5,C,100,0,0,0\n", *FLAGS, "--treatment", "b", "--json")
    result = json.loads(out)
    assert (result["users"]["C"], result["metrics"]["score"]["estimate"]) == (1, 3)


@pytest.mark.parametrize(
    ("text", "flags", "message"),
    [
        (ROWS + "1,B,1,0,0,0\n", FLAGS, "row 8: user_id is '1'; an earlier row has it in another"),
        (ROWS + ",B,1,0,0,0\n", FLAGS, "row 8: user_id is empty"),
        (ROWS + "5,,1,0,0,0\n", FLAGS, "row 8: arm is empty"),
        (ROWS + "5,B,good,0,0,0\n", FLAGS, "row 8"),
        (ROWS + "5,B,1e300,0,0,0\n", FLAGS, "row 8: score is '1e300'; the limit"),
        (ROWS + "5,C,1,0,0,0\n", FLAGS, "--treatment"),
        (ROWS + "5,B,1,0,,3\n", [*FLAGS, "--metric", "clicks/shown"], "row 8: clicks is empty"),
        (ROWS.replace("shown", "task_id"), FLAGS, "keep one row a task"),
        (ROWS, [*FLAGS, "--control", "old"], "holds 'A', 'B', but not 'old'"),
        (ROWS, [*FLAGS, "--metric", "seconds_p95"], 'no column "seconds"'),
        (ROWS, [*FLAGS, "--guardrail", "score=0.1"], "with its sign"),
        (ROWS, [*FLAGS, "--arm", "A=1", "--arm", "C=1"], "'B' has users but no weight"),
        (ROWS, [*FLAGS, "--arm", "A=most"], "a weight is a number"),
        (ROWS, FLAGS[2:], "--unit"),
        (AGGREGATES, [], "--day"),
        (AGGREGATES.replace("900", "90"), ["--day", "day"], "totals since the start"),
        (AGGREGATES.replace("2,1\n", "2,-1\n"), ["--day", "day"], "row 5: variance is '-1'"),
    ],
    ids=lambda value: value[-20:] if isinstance(value, str) else "",
)
def test_bad_input_is_refused_with_its_cause(ab, text, flags, message):
    code, out, err = ab(text, *flags)
    assert (code, out) == (2, "")
    assert message in err


def test_a_stray_user_in_both_arms_is_left_out_and_counted():
    rows = simulate(users=300).to_dict("records")
    stray = rows[0] | {"variant": "control" if rows[0]["variant"] != "control" else "treatment"}
    result = analyze([*rows, stray], unit="user_id")
    assert sum(result.users.values()) == 299
    assert result.notes[0].startswith("1 of 300 users are in more than one arm")


def test_an_arms_name_stays_text_in_a_notebook_and_a_plot():
    rows = simulate(users=300, days=3).replace("treatment", "<b>$\\x$")
    result = analyze(rows, unit="user_id", day="day")
    assert "<b>" not in result._repr_html_()
    figure = result.plot("rating")
    figure.draw_without_rendering()
    assert figure.get_suptitle() == "<b>$\\x$ minus control"
