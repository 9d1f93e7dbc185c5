import numpy as np
import pandas as pd
import pytest

from evals.runs.table import read_scores
from evals.stats import StatsError, UndefinedMetricError, arm_mean, mcnemar, paired_difference


def table(values=(0.0, 1.0), ids=(1, 2), repeat=1, **columns):
    return pd.DataFrame({"question_id": ids, "repeat": repeat, "fact_recall": values, **columns})


@pytest.mark.parametrize("ids", [["1", "2"], [1.0, 2.0], pd.Categorical([1, 2]), [1, "2"]])
def test_ids_of_different_types_pair(ids):
    assert paired_difference(table(), table(ids=ids)).n_questions == 2


@pytest.mark.parametrize(
    "values",
    [[True, True], pd.array([True, True], dtype="boolean"), ["True", "1"], [True, 1.0]],
)
def test_truth_values_count_as_one_and_zero(values):
    assert paired_difference(table(), table(values)).estimate == 0.5


@pytest.mark.parametrize(
    ("candidate", "message"),
    [
        (table(ids=[1, "1"]), "candidate, row 2: question '1' is a duplicate"),
        (table(ids=[1, None]), "candidate, row 2: question_id is empty"),
        (table(ids=[1, "Total"]), "candidate, row 2: 'Total' sums up the table"),
        (table([0, np.inf]), "candidate, row 2: fact_recall is infinite"),
        (table([0, "high"]), "candidate, row 2: fact_recall is 'high', not a number"),
        (table().drop(columns="fact_recall"), 'no column "fact_recall"'),
        (table().drop(columns="question_id"), 'no column "question_id"'),
        (table(group=["b", "a"]), "'1' is in group 'a' and in group 'b'"),
        (pd.concat([table(), table()], axis=1), "two columns"),
        ([0, 1], "give a pandas DataFrame"),
    ],
)
def test_a_broken_table_is_refused_with_place_and_cause(candidate, message):
    with pytest.raises(StatsError, match=message):
        paired_difference(table(group="a"), candidate)


@pytest.mark.parametrize("candidate", [table()[:0], table([None, None]), table(ids=[3, 4])])
def test_nothing_to_pair_is_its_own_error(candidate):
    with pytest.raises(UndefinedMetricError):
        paired_difference(table(), candidate)


def test_precision_without_citations_is_undefined():
    scores = table(claims_cited=0, claims_supported=0, citation_precision=np.nan)
    with pytest.raises(UndefinedMetricError):
        paired_difference(scores, scores, "citation_precision")


def test_more_supported_than_cited_claims_is_refused():
    scores = table(claims_cited=1, claims_supported=[1, 2])
    with pytest.raises(StatsError, match="row 2: the counts"):
        paired_difference(scores, scores, "citation_precision")


def test_all_that_is_left_out_is_counted_and_warned_of():
    baseline = table([0, 0, 0, None, 0], list("abcde"))
    candidate = table([1, None, 1, None, None, 1], list("aabdef"), [1, 2, 1, 1, 1, 1])
    result = paired_difference(baseline, candidate)
    assert (result.n_questions, result.estimate) == (2, 1)
    assert result.to_dict()["left_out"] == {
        "baseline_only": 2,
        "candidate_only": 1,
        "no_value": 1,
        "missing_rows": 1,
    }
    assert sum(warning.startswith("Left out") for warning in result.warnings) == 4
    assert "3 of 5 questions are scored in one arm only" in result.doubts


def test_a_question_with_more_repeats_weighs_no_more():
    result = paired_difference(table([0, 0]), table([1, 1, 1, 0], [1, 1, 1, 2], [1, 2, 3, 1]))
    assert result.estimate == 0.5
    assert any("unequal" in warning for warning in result.warnings)


def test_a_question_without_a_group_is_alone_even_beside_a_group_of_its_name():
    scores = table([0] * 5, [1, 2, 3, 4, 5], group=[None, "", " ", "1", "1"])
    assert paired_difference(scores, scores.drop(columns="group")).n_groups == 4


@pytest.mark.parametrize(
    ("cells", "mean"),
    [
        (["0,25", "1"], 0.625),
        (["0,125", "1,250"], 0.6875),
        (["25%", "100 %"], 0.625),
        (["12,5%", "0"], 0.0625),
        (["2,5E-01", None], 0.25),
        (["1,200", "1,000,000"], 500_600),
        (["1,200", "1,000.5"], 1100.25),
        (["TRUE", "FALSE"], 0.5),
    ],
)
def test_numbers_as_spreadsheets_write_them_are_read_right(cells, mean):
    assert arm_mean(table(cells)).estimate == pytest.approx(mean)


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (["900", "1,200"], "'1,200', and its comma may mark decimals or thousands"),
        (["0.5", "1,200"], "'1,200', and its comma may mark decimals or thousands"),
        (["0,5", "1.200"], "'1.200', but other rows have a decimal comma"),
        (["50%", "75"], "'75', but other rows are percentages"),
        (["0,5", "1,2,3"], "'1,2,3', not a number"),
        (["0.5", "%"], "'%', not a number"),
    ],
)
def test_a_number_that_can_be_read_two_ways_is_refused(cells, cause):
    with pytest.raises(StatsError, match=f"row 2: fact_recall is {cause}"):
        arm_mean(table(cells))


def test_a_table_from_a_file_is_refused_by_its_path_and_its_row_there(tmp_path):
    path = tmp_path / "mine.csv"
    path.write_text("question_id;passed;fact_recall\n\na;TRUE;0,5\nb;FALSE;0\n\nc;true;high\n")
    scores = read_scores(path)
    scores.attrs["name"] = "mine.csv"
    assert mcnemar(scores, scores).both == 2
    with pytest.raises(StatsError, match=r"^mine\.csv, row 6: fact_recall is 'high'"):
        paired_difference(table(), scores[1:])
