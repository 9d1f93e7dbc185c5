"""Minimal pairs for citation support. The labels are model-made."""

import asyncio

import pytest

from evals.judges import SupportItem, load_judge


def supported(claim, evidence):
    return asyncio.run(load_judge("lexical").support([SupportItem(claim, evidence)]))[0].supported


TABLE = "| Vendor | Card fee | Refund fee |\n|-|-|-|\n| Acme | 2.9% | 1% |\n| Bolt | 3.1% | 2% |"


@pytest.mark.parametrize(
    ("evidence", "right", "wrong"),
    [
        ("Acme charges 2.9% a payment.", "Acme's fee is 2.9 percent.", "Acme's fee is 12.9%."),
        ("Acme raised $5M in May.", "Acme raised 5 million USD.", "Acme raised 5 billion USD."),
        ("Acme has 1,234,567 users.", "Acme has 1.2 million users.", "Acme has 1.3 million users."),
        ("The dam opened on 4 May 2011.", "The dam opened in 2011.", "The dam opened 5 May 2011."),
        ("The dam opened in May 2011.", "The dam opened in May.", "The dam opened in June."),
        ("Trials last 14 days.", "Trials last two weeks.", "Trials last 14 weeks."),
        ("It was -5 degrees at dawn.", "It was -5 degrees.", "It was 5 degrees."),
        ("Acme's sales rose 5% in 2020.", "Acme's sales grew 5%.", "Acme's sales fell 5%."),
        ("Wheat prices fell sharply.", "Wheat prices dropped.", "Wheat prices rose sharply."),
        (
            "Acme's revenue rose 5% while its profit fell 3%.",
            "Acme's profit fell 3%.",
            "Acme's profit rose 5%.",
        ),
        (
            "Acme's revenue rose and its profit fell.",
            "Acme's profit fell.",
            "Acme's profit rose.",
        ),
        ("The toll went from $3 to $5.", "The toll went to $5.", "The toll went from $5 to $3."),
        ("Acme has over 300 staff.", "Acme has more than 300 staff.", "Acme has under 300 staff."),
        ("Acme has over 300 staff.", "Acme has 300 staff.", "Acme has fewer than 300 staff."),
        ("Acme does not sell data.", "Acme never sells data.", "Acme sells data."),
        ("Acme supports refunds.", "Acme supports refunds.", "Acme doesn't support refunds."),
        ("Acme has no setup fee.", "Acme charges no setup fee.", "Acme has a setup fee."),
        (
            "Acme supports refunds but not gift cards.",
            "Acme supports refunds.",
            "Acme does not support refunds.",
        ),
        (
            "The drug did not reduce pain in the trial of older adults in rural clinics.",
            "The drug did not reduce pain.",
            "The drug reduced pain.",
        ),
        ("Acme charges 2.9% a payment.", "Acme charges 2.9%.", "Bolt charges 2.9% a payment."),
        ("Acme Labs charges 2.9%.", "Acme Labs charges 2.9%.", "Acme charges 2.9%."),
        ("Acme charges 2.9% a payment.", "Acme charges 2.9%.", "Acme Labs charges 2.9% a payment."),
        ("Acme charges 2.9%. Bolt charges 3.1%.", "Bolt charges 3.1%.", "Bolt charges 2.9%."),
        ("Acme is in Oslo. Bolt is in Rome.", "Bolt is in Rome.", "Bolt is in Oslo."),
        ("Acme bought Bolt in 2011.", "Bolt was acquired by Acme.", "Bolt bought Acme in 2011."),
        ("Acme is faster than Bolt.", "Bolt is slower than Acme.", "Bolt is faster than Acme."),
        ("Acme was founded by Jo Doe.", "Jo Doe founded Acme.", "Acme was founded by Al Doe."),
        (
            "Acme was founded in 2011 and acquired in 2019.",
            "Acme was founded in 2011.",
            "Acme was founded in 2019.",
        ),
        ("Acme costs $15 per month.", "Acme's monthly fee is $15.", "Acme costs $15 per year."),
        (
            "Acme offers phone support at weekends.",
            "Acme has phone support at weekends.",
            "Acme offers email support at weekends.",
        ),
        ("Exports were up 3% while imports were down 5%.", "Exports rose 3%.", "Exports fell 3%."),
        ("The shop lowered its prices.", "The shop cut its prices.", "The shop raised its prices."),
        ("Acme's revenue rose 12%.", "Acme's sales rose 12%.", "Acme's profit rose 12%."),
        ("Acme's revenue rose in FY23.", "Acme's revenue rose in 2023.", "Acme's revenue doubled."),
        ("Acme may raise its fee to 3%.", "Acme may raise fees to 3%.", "Acme raised fees to 3%."),
        ("Doe was born in Lyon.", "Jo Doe was born in Lyon.", "Jo Roe was born in Lyon."),
        (
            "# Orland\n## Landscape\n- Elevation, mean: 321 m",
            "Orland: Elevation, mean: 321 m",
            "Norland: Elevation, mean: 321 m",
        ),
        (TABLE, "Bolt's card fee is 3.1%.", "Acme's card fee is 3.1%."),
        (TABLE, "Acme: Refund fee: 1%", "Acme: Refund fee: 2.9%"),
        (
            "# About Acme\nWe opened our doors in 2011.",
            "Acme: We opened our doors in 2011.",
            "Bolt: We opened our doors in 2011.",
        ),
        (
            "Acme is a bakery. It has 30 staff.",
            "Acme is a bakery. Acme has 30 staff.",
            "Acme is a bakery with 30 staff. Its bread wins prizes abroad.",
        ),
    ],
)
def test_one_changed_detail_loses_the_support(evidence, right, wrong):
    assert supported(evidence, evidence) or "\n" in evidence
    assert supported(right, evidence)
    assert not supported(wrong, evidence)


def test_nothing_is_supported_by_nothing():
    assert not supported("Acme is big.", "")
    assert not supported("", "Acme is big.")
