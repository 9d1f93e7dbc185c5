import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evals.judges.nli.figures import missing_values, with_values_of
from evals.judges.sentences import evidence_sentences
from evals.judges.values import derivation, find_values, plain_figures


def values(text):
    return find_values(plain_figures(text))


def gives(text, claim):
    assert values(claim)
    return all(any(map(value.is_given_by, values(text))) for value in values(claim))


@pytest.mark.parametrize(
    ("claim", "same", "other"),
    [
        ("lost -$7 million", "$-7M", "$7 million"),
        ("-3 °C", "minus 3 degrees Celsius", "3 °C"),
        ("-20 m", "20 m below sea level", "20 m"),
        ("sales fell 5%", "-5%", "-6%"),
        ("a billion stars", "10⁹ stars", "109 stars"),
        ("in 2004.", "in 2004³ at last", "in 20043"),
        ("300,000 km/s", "3 × 10^8 m/s", "3 × 10^7 m/s"),
        ("海拔8848.86米", "海拔8,848.86米", "海拔8,848.68米"),
        ("48,200", "48'200", "200"),
        ("2,350,000", "23,50,000", "23,500,000"),
        ("1,200", "1\u202f200 staff", "21 200 staff"),
        ("1,200 staff", "one thousand two hundred staff", "one hundred twenty staff"),
        ("2.9%", "2,9 %", "2.95%"),
        ("2.9%", "2.90 per cent", "$2.9"),
        ("35%", r"$35\%$", r"$3.5\%$"),
        ("Node 20.1", "Node 20.1.4", "Node 20.10"),
        ("v2.1.3", "version 2.1.3", "version 2.1.4"),
        ("$5M", "5 million USD", "€5M"),
        ("$9 billion", "US$9bn", "A$9 billion"),
        ("NZ$40", "$40", "US$40"),
        ("£9", "9 pounds", "9 euros"),
        ("$0.30", "30 cents", "3 cents"),
        ("25 basis points", "0.25 percentage points", "2.5 percent"),
        ("$3-5 million", "between $3 million and $5 million", "$3-6 million"),
        ("5-20x", "5 to 20 times", "5 to 200 times"),
        ("20 minutes", "1,200 seconds", "20 seconds"),
        ("95 minutes", "1 hour 35 minutes", "1 hour 5 minutes"),
        ("two weeks", "14 days", "14 weeks"),
        ("400ns", "0.4 microseconds", "400ms"),
        ("2 TB", "2,000 GB", "2,000 MB"),
        ("1 Gbps", "1,000 Mbps", "1 Mbps"),
        ("212 °F", "100 °C", "212 °C"),
        ("60 km/h", "60 kilometres per hour", "60 mph"),
        ("7,300 km²", "Area (sq km): 7,300", "Area (sq mi): 7,300"),
        ("$5 million", "Revenue ($M): Acme: 5", "Revenue ($B): Acme: 5"),
        ("1.2 million", "1,234,567", "1,334,567"),
        ("about 40", "38", "33"),
        ("40", "40.0", "38"),
        ("more than 300", "312", "290"),
        ("in 2011", "4 May 2011", "4 May 2012"),
        ("2011-03-04", "March 4th, 2011", "03.04.2011"),
        ("in 2023", "in FY23", "in FY22"),
        ("5 pm", "17:00", "5:00 am"),
        ("12,000", "1.2万", "1.2亿"),
        ("5 mg/kg", "5 mg per kg", "5 mg/day"),
        ("1840 m", "1.84 km", "1840 km"),
        ("1500 euros", "€1,500", "1500 dollars"),
        ("about 2000 people", "1,987", "2,987"),
        ("an AUC of 0.91", "AUC 0.912", "AUC 0.81"),
        ("PHP 8.1", "PHP 8.1", "PHP 8.10"),
        ("$5 Billion", "$5bn", "$5 Million"),
        ("3 May 2021", "3-5 May 2021", "4-5 May 2021"),
        ("May 3–5, 2021", "3 May 2021 to 5 May 2021", "3-6 May 2021"),
        ("5 March 2024", "05-Mar-2024", "5 APRIL 2024"),
        ("March 2024", "2024-03", "2024-04"),
    ],
)
def test_spelling_does_not_change_a_value_and_one_sign_does(claim, same, other):
    assert gives(same, claim)
    assert not gives(other, claim)


@pytest.mark.parametrize(
    ("right", "wrong", "evidence"),
    [
        ("Together they have 700 beds.", "Together they have 800 beds.", "A has 450, B has 250."),
        (
            "It costs $15 more than B.",
            "It costs $25 more than B.",
            "A costs $40 and B $25.50 or $55.",
        ),
        ("Sales rose by 25%.", "Sales rose by 35%.", "Sales went from €8M to €10M."),
        ("It is 3 times as fast.", "It is 4 times as fast.", "A takes 20 ms and B 0.06 s."),
        ("It costs £300 a year.", "It costs £350 a year.", "The plan is £25/month."),
        ("The farm yields 900 MW.", "The farm yields 800 MW.", "60 turbines, 15 MW each"),
        ("Debt fell from $220M.", "Debt fell from $240M.", "Debt was cut by $40M to $180M."),
        ("It uses 40% less water.", "It uses 60% less water.", "A uses 420 mm and B 700 mm."),
        ("Half are repaired.", "A third are repaired.", "They mended eleven of 22 locks."),
        ("It took six years.", "It took nine years.", "Work began in 1988 and ended in May 1994."),
    ],
)
def test_a_figure_may_be_worked_out_from_the_evidence(right, wrong, evidence):
    worked = [derivation(values(claim)[0], claim, values(evidence)) for claim in (right, wrong)]
    assert worked[0] and not worked[1]


def test_a_sum_that_the_claim_does_not_speak_of_is_chance():
    claim = "The hotel has 700 beds."
    assert not derivation(values(claim)[0], claim, values("It has 450 rooms and 250 staff."))


@pytest.mark.parametrize(
    ("claim", "evidence"),
    [
        ("The dose is 5 mg.", "The dose is 5 mg/kg."),
        ("The limit is 100 km/h.", "The limit is 100 km."),
        ("It rose 5 percentage points.", "It rose 5%."),
        ("It had 30 patients.", "It ran 29.8 months with 45 patients."),
    ],
)
def test_the_model_is_shown_a_difference_that_the_rules_leave_open(claim, evidence):
    assert with_values_of(claim, evidence) == evidence


@pytest.mark.parametrize(
    ("claim", "evidence", "is_missing"),
    [
        ("Revenue was $4.2 billion.", "Revenue rose 12% to $4.2 billion.", False),
        ("The fee is $15.", "The fee is $5 to $15.", True),
        ("It has more than 100 shops.", "It has 450 shops.", False),
        ("It has more than 100 shops.", "It has 45 shops.", True),
    ],
)
def test_a_range_gives_no_single_value_and_a_bound_may_be_far_off(claim, evidence, is_missing):
    sentences = evidence_sentences(evidence)
    assert bool(missing_values(claim, sentences, sentences)) is is_missing


def test_latex_that_cannot_be_read_stays_as_it_is():
    assert plain_figures(r"Write $\sqrt$ for a root.") == r"Write $\sqrt$ for a root."


def test_digits_in_a_name_demand_nothing():
    assert all(value.loose for value in values("GPT-4, IPv6 and vitamin B12 are one thing."))


PARTS = "1 0 9e99 10^99 2³² 1,2 .5 - $ € % / : . , ( ) to May 31 FY pm km ** per half 9999-99-99"


@settings(max_examples=400, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([*PARTS.split(), " ", "\\", "9" * 400]), max_size=10).map("".join))
def test_any_text_can_be_read_and_gives_its_own_values(text):
    for value in (found := values(text)):
        assert value.is_given_by(value)
        derivation(value, "the total is more than that", found)
