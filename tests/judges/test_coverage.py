"""Minimal pairs for fact recall. The labels are model-made."""

import asyncio

import pytest

from evals.judges import CoverageItem, load_judge
from evals.reading import read_report
from evals.suites.question import Fact

TEXT = "Paylane charges 2.9% per card payment."
FEE = [Fact(text=TEXT), Fact(text=TEXT, subject="Paylane", values=["2.9%"])]


def recalled(fact, markdown, checklist=()):
    fact = Fact(text=fact) if isinstance(fact, str) else fact
    item = CoverageItem(fact, read_report(markdown), tuple(checklist))
    return asyncio.run(load_judge("lexical").coverage([item]))[0].supported


@pytest.mark.parametrize("fact", FEE, ids=["sentence", "fields"])
@pytest.mark.parametrize(
    "markdown",
    [
        TEXT,
        "Paylane takes 2.9 percent of each sale.",
        "Paylane's rate is 2.90%.",
        "Card payments cost 2.9 per cent at Paylane.",
        "The card fee of Paylane Inc. is 2.9% [1].",
        "| Vendor | Card fee |\n|-|-|\n| Corvo | 3.1% |\n| Paylane | 2.9% |",
        "| | Corvo | Paylane |\n|-|-|-|\n| Card fee | 3.1% | 2.9% |",
        "| Vendor | Card fee (%) |\n|-|-|\n| **Paylane** | 2.9 |",
        "| Vendor | Item | Value |\n|-|-|-|\n| Paylane | Card fee | 2.9% |",
        "## Paylane\n\n| Item | Value |\n|-|-|\n| Card fee | 2.9% |",
        "## Paylane\n\n### Pricing\n\n- Card fee: 2.9%",
        "## Paylane Pricing\n\nTransactions cost 2.9%.",
        "## Card fees\n\n- Corvo: 3.1%\n- Paylane: 2.9%",
        "- Corvo\n  - Fee: 3.1%\n- Paylane\n  - Fee: 2.9%",
        "**Paylane**\n\n- 2.9% per card payment",
        "**Paylane:** 2.9% per card payment",
        "**Paylane.** Merchants pay 2.9% on cards.",
        "Paylane is based in Oslo. It charges 2.9% per card payment.",
        "Paylane is young. The company charges 2.9% per card payment.",
        "- Paylane: We charge 2.9% on cards.",
        "Corvo charges 3.1%, while Paylane charges 2.9%.",
        "Corvo charges 3.1% and Paylane 2.9%.",
        "Card fees are 3.1% for Corvo and 2.9% for Paylane.",
        "Corvo and Paylane charge 3.1% and 2.9%, respectively.",
        "Paylane and Corvo both charge 2.9% per card payment.",
        "Unlike Corvo, Paylane charges 2.9% per card payment.",
        "Paylane, founded by Jo Doe in Oslo, charges 2.9% per card payment.",
        "Paylane has no setup fee and charges 2.9% per card payment.",
        "Paylane charges 2.9%, not 3.1%, per card payment.",
        "Paylane charges 2.9% + $0.30 per card payment.",
        "Paylane charges 2.9% per card payment, but its refund fee could not be found.",
        "Paylane raised its card fee from 2.5% to 2.9%.",
        "Pàylane charges 2,9 % per card payment.",
        "What does Paylane charge? 2.9% per card payment.",
        "**Paylane charges 2.9%**",
    ],
)
def test_a_fact_is_recalled_however_it_is_laid_out(fact, markdown):
    assert recalled(fact, markdown)


@pytest.mark.parametrize("fact", FEE, ids=["sentence", "fields"])
@pytest.mark.parametrize(
    "markdown",
    [
        "Paylane charges 12.9% per card payment.",
        "Paylane charges 2.95% per card payment.",
        "Paylane charges $2.9 per card payment.",
        "Corvo charges 2.9% per card payment.",
        "Paylane Labs charges 2.9% per card payment.",
        "Playlane charges 2.9% per card payment.",
        "## Paylane\n\nCorvo charges 2.9% per card payment.",
        "## Paylane\n\nIt is young.\n\n## Corvo\n\nIt charges 2.9% per card payment.",
        "# Paylane and others\n\n## Paylane Labs\n\n- Card fee: 2.9%",
        "## Paylane\n\n- Paylane Labs: We charge 2.9% per card payment.",
        "Paylane is young. Corvo is older. It charges 2.9% per card payment.",
        "Paylane charges 3.1%, while Corvo charges 2.9%.",
        "Paylane charges 3.1% and Corvo 2.9%.",
        "Card fees are 2.9% for Corvo and 3.1% for Paylane.",
        "Corvo and Paylane charge 2.9% and 3.1%, respectively.",
        "Unlike Paylane, Corvo charges 2.9% per card payment.",
        "Corvo, a rival of Paylane, charges 2.9% per card payment.",
        "Paylane is owned by Corvo, which charges 2.9% per card payment.",
        "Paylane charges 3.1% per card payment, compared with 2.9% at Corvo.",
        "Paylane is dearer than Corvo (2.9%).",
        "| Vendor | Card fee |\n|-|-|\n| Corvo | 2.9% |\n| Paylane | 3.1% |",
        "| | Corvo | Paylane |\n|-|-|-|\n| Card fee | 2.9% | 3.1% |",
        "| Vendor | Card fee | Churn |\n|-|-|-|\n| Paylane | 3.1% | 2.9% |",
        "| Vendor | Card fee | Conversion fee |\n|-|-|-|\n| Paylane | 3.1% | 2.9% |",
        "Paylane's revenue grew 2.9%.",
        "Paylane's market share is 2.9%.",
        "Paylane charges 2.9% for currency conversion.",
        "Paylane charges 3.1% per card payment and 2.9% per refund.",
        "Paylane does not charge 2.9% per card payment.",
        "Paylane doesn’t charge 2.9% per card payment.",
        "Paylane no longer charges 2.9% per card payment.",
        "It is false that Paylane charges 2.9% per card payment.",
        "Paylane used to charge 2.9% per card payment.",
        "Paylane charges 3.1% per card payment, up from 2.9%.",
        "Paylane charges more than 2.9% per card payment.",
        "Paylane charges 2.5%, 2.9% or 3.1% per card payment.",
        "Paylane charges between 2.5% and 2.9% per card payment.",
        "Paylane might charge 2.9% per card payment.",
        "- Paylane charges 2.5%.\n- Paylane charges 2.9%.\n- Paylane charges 3.1%.",
        "Does Paylane charge 2.9% per card payment?",
        "We could not confirm that Paylane charges 2.9% per card payment.",
        f"{TEXT} *(unverified)*",
        f"~~{TEXT}~~",
        f"## Unanswered\n\n- {TEXT}",
        f"## References\n\n1. {TEXT} <https://a.example>",
        "",
    ],
)
def test_a_value_that_is_not_asserted_of_this_subject_and_attribute_is_not_recalled(fact, markdown):
    assert not recalled(fact, markdown)


@pytest.mark.parametrize(
    ("fact", "right", "wrong"),
    [
        ("Acme has 1,200 employees.", "Acme employs 1200 people.", "Acme has 1,200 customers."),
        ("Acme has 1,200 employees.", "Acme has 1.2 thousand staff.", "Acme has 11,200 staff."),
        ("Acme has 25 offices.", "Acme runs twenty-five offices.", "Acme has 25 patents."),
        ("Acme raised $5M.", "Acme raised 5 million USD.", "Acme raised €5M."),
        ("Acme raised $5M.", "Acme raised US$5,000,000.", "Acme raised $5B."),
        (
            "Acme pays out in 2 days.",
            "Acme pays out in two business days.",
            "Acme pays in 2 weeks.",
        ),
        (
            "Acme opened on 2011-03-04.",
            "Acme opened on March 4, 2011.",
            "Acme opened 3 April 2011.",
        ),
        ("Acme was founded in 2011.", "Acme began on 4th May 2011.", "Acme was acquired in 2011."),
        ("Acme was founded in 2011.", "Founded in 2011, Acme is big.", "Acme's IPO was in 2011."),
        ("Acme is based in Zürich.", "Acme's home is Zurich.", "Acme is not based in Zurich."),
        ("Acme is based in York.", "Acme, of York, is big.", "Acme is based in New York."),
        ("Acme's monthly fee is $15.", "Acme costs $15 a month.", "Acme's annual fee is $15."),
        ("Acme's monthly fee is $15.", "Acme: $15/mo", "Acme's setup fee is $15."),
        ("Acme's revenue rose 5%.", "Acme's sales grew by 5%.", "Acme's revenue fell 5%."),
        ("Acme was founded by Jo Doe.", "Jo Doe founded Acme.", "Jo Doe is the CEO of Acme."),
        ("Acme acquired Bolt.", "Bolt was bought by Acme.", "Bolt acquired Acme."),
        ("Acme offers phone support.", "Acme has phone support.", "Acme offers email support."),
        ("Acme does not offer refunds.", "Acme offers no refunds.", "Acme offers refunds."),
        ("Acme is at version 3.10.", "Acme is on version 3.10.", "Acme is at version 3.1."),
        ("Acme costs £9.", "Acme costs 9 pounds.", "Acme costs 9 euros."),
        ("Acme covers 90 square metres.", "Acme covers 90 m².", "Acme covers 90 metres."),
        ("Acme is made by Bolt.", "Acme's manufacturer is Bolt.", "Acme is made by Core."),
        ("Acme fails over in 8 s.", "Acme: Failover: 8 sec", "Acme failed to recover in 8 s."),
        ("The toll is $4.", "Drivers face a toll of $4.", "The toll is $5."),
    ],
)
def test_spelling_does_not_matter_and_meaning_does(fact, right, wrong):
    assert recalled(fact, right)
    assert not recalled(fact, wrong)


def test_an_alias_stands_for_its_subject():
    fact = Fact(text=TEXT, subject="Paylane", aliases=["PL Group"], values=["2.9%"])
    assert recalled(fact, "PL Group charges 2.9% per card payment.")
    assert not recalled(FEE[1], "PL Group charges 2.9% per card payment.")


def test_the_shorter_name_is_not_the_longer_one():
    fact = Fact(text="Paylane Labs charges 2.9%.", subject="Paylane Labs", values=["2.9%"])
    assert recalled(fact, "Paylane Labs charges 2.9%.")
    assert not recalled(fact, "## Paylane Labs\n\nPaylane charges 2.9%.")


PRESIDENT = "Who was the first president of the Acme Society? Jo Doe"
SONG = Fact(text="Red Song, performer: Jo Doe", subject="Red Song", values=["Jo Doe"])


@pytest.mark.parametrize("subject", ["the Acme Society", None])
@pytest.mark.parametrize(
    ("markdown", "expected"),
    [
        ("Jo Doe was the first president of the Acme Society.", True),
        ("The Acme Society was founded in Ely in 1892, and its first president was Jo Doe.", True),
        ("- Jo Doe: She was the first president of the Acme Society.", True),
        ("- Acme Society: Jo K. Doe served as its first president.", True),
        ("Jo Doe was the first president of the Bolt Society.", False),
        ("Jo Doe was the second president of the Acme Society.", False),
        ("Jo Doe was not the first president of the Acme Society.", False),
        (f"# {PRESIDENT[:-7]}\n\n- Jo Doe was born in Ely.", False),
    ],
)
def test_the_answer_of_a_step_may_be_the_sentences_subject(subject, markdown, expected):
    fact = Fact(text=PRESIDENT, subject=subject, values=["Jo Doe"])
    assert recalled(fact, markdown) is expected


def test_a_relation_is_found_in_an_encyclopedias_words():
    assert recalled(SONG, '"Red Song" is a 1974 single by the Welsh singer Jo Doe.')
    assert not recalled(SONG, '"Blue Song" is a 1974 single by the Welsh singer Jo Doe.')


def test_the_question_in_the_title_says_nothing_about_a_values_attribute():
    title = "# Tell me the revenue, the staff and the debt of each of these firms."
    assert recalled("Acme was founded in 2011.", f"{title}\n\n- Acme: 2011")


def test_a_topic_heading_does_not_hide_the_subject_above_it():
    assert recalled(TEXT, "## Paylane\n\n### Good to know\n\nWe charge 2.9% per card payment.")


STAFF = "Norvik Systems has 1,200 employees."
ROUND = "Alto raised $5 million in its Series A."
HOME = "Brix is headquartered in São Paulo."
BOSS = "The CEO of Alto is José Núñez."
TICKS = "| DB | Backups |\n|-|-|\n| Acme | {} |\n| Bolt | {} |"
ROWS = "| Firm | Staff |\n| Norvik Systems | {} |\n| Alto | {} |"
HTML = "<table><tr><th>Firm</th><th>Staff</th></tr><tr><td>{}</td><td>1200</td></tr></table>"


@pytest.mark.parametrize(
    ("fact", "right", "wrong"),
    [
        (STAFF, "Norvik Systems has 1\u202f200 staff.", "Norvik Systems has 21 200 staff."),
        (STAFF, "Norvik Systems has one thousand two hundred staff.", f"<!-- {STAFF} -->"),
        (STAFF, "Norvik Systems (NS) is big. NS has 1,200 staff.", "NS laid off 1,200 staff."),
        (STAFF, ROWS.format(1200, 300), ROWS.format(300, 1200)),
        (STAFF, HTML.format("Norvik Systems"), HTML.format("Alto")),
        (STAFF, "• Alto: 3 staff\n• Norvik Systems: 1,200 staff", "Norvik Systems: 9 / 1,200 / 7"),
        (STAFF, f"It is true that {STAFF}", f"Reports that {STAFF[:-1]} are false."),
        (STAFF, f"Alto's rival {STAFF}", "Norvik Systems's rival Alto has 1,200 employees."),
        (
            STAFF,
            "Alto is a rival of Norvik Systems. The latter has 1,200 employees.",
            "Norvik Systems is a rival of Alto. The latter has 1,200 employees.",
        ),
        (ROUND, "Alto raised $5MM in its Series A.", "Alto raised $5 million in its Series B."),
        (ROUND, "Alto raised $5 mln.", "Alto hopes to raise $5 million in its Series A."),
        (HOME, "Brix moved from Lima to Sao Paulo.", "Brix moved from São Paulo to Lima."),
        (HOME, "Sao Paulo-based Brix is big.", "Brix is based in Lima and sells in São Paulo."),
        (BOSS, "Alto is led by Jose Nunez.", "Alto's former CEO is José Núñez."),
        (BOSS, "Jose Nunez is Alto's chief executive.", "Alto's CFO is José Núñez."),
        ("Acme opened on 4 March 2011.", "Acme opened 04.03.2011.", "Acme opened 03.04.2011."),
        ("Acme supports backups.", TICKS.format("✅", "❌"), TICKS.format("❌", "✅")),
        ("Acme charges £9 for a car.", "Acme adds £9 for a car.", "Acme lost £9 on a car."),
        (
            "The life expectancy of Orland is 70.1 years.",
            "- Orland: Life expectancy at birth, total population: 70.1 years (2020 est.)",
            "- Orland: Median age, total population: 70.1 years (2020 est.)",
        ),
    ],
)
def test_reports_as_models_write_them_are_read_rightly(fact, right, wrong):
    assert recalled(fact, right)
    assert not recalled(fact, wrong)


@pytest.mark.parametrize(
    ("markdown", "expected"),
    [
        ("Velmar reduced bus fares by 15% in 2022, hoping commuters would drive less.", True),
        ("Velmar cut bus fares by 15% to encourage commuters to leave their cars at home.", True),
        ("Velmar cut bus fares by 25% in 2022.", False),
        ("Orsk cut bus fares by 15% in 2022.", False),
        ("The city of Velmar did not cut its bus fares in 2022.", False),
        ("In 2022 the city of Velmar raised its bus fares by 15% to encourage commuters.", False),
    ],
)
def test_a_long_fact_may_lose_a_detail_but_not_change_one(markdown, expected):
    fact = (
        "In 2022 the city of Velmar cut its bus fares by 15% to encourage commuters to leave their"
        " cars at home."
    )
    assert recalled(fact, markdown) is expected
