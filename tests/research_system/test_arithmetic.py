import pytest

from research_system.arithmetic import calculation_fault, evaluate

QUOTED = "Alder takes 2.9% and 30¢. Birch has 1.25 million users; Cedar has 1.234.567 and 3,5 km."


@pytest.mark.parametrize(
    ("formula", "text"),
    [
        ("10000 * (50 * 0.029 + 0.30)", "It would cost $17,500 a month."),
        ("10,000 × (50 × 2.9% + 0.3)", "It would cost $17.5k."),
        ("1250000 + 1234567", "Together they have about 2.5 million."),
        ("1234567 - 1250000", "Cedar has 15,433 fewer."),
        ("1234567 / 1250000", "Cedar has 98.8% as many."),
        ("1250000 / 1234567", "It has about one times as many."),
        ("1.25 * 30", "That makes 37.5 million."),
        ("3.5 * 1000", "Das sind 3.500 m."),
    ],
)
def test_a_sound_calculation_passes_however_its_figures_are_written(formula, text):
    assert calculation_fault(formula, text, quoted=QUOTED, given="10,000 orders of $50") == ""


@pytest.mark.parametrize(
    ("formula", "text", "fault"),
    [
        ("1250000 + 1234567", "Together they have 2,484,667.", "gives 2,484,567"),
        ("1250000 + 1234567", "Together they have 2 million.", "does not state"),
        ("1250000 + 777", "It has 1,250,777.", "777 is in no cited quote"),
        ("1.25 * 2", "That makes 2.5 billion.", "does not state"),
        ("1234567 / 1250000", "Cedar has 0.99% as many.", "does not state"),
        ("2.9 - 1.25 # It was fined", "It is 1.65.", "only numbers"),
        ("2.9", "It takes 2.9%.", "works nothing out"),
        ("2 + 3", "It takes 5%.", "no input"),
        ("2.9 / 0", "It takes 0.", "cannot be worked out"),
        ("9 ** 9 ** 9 ** 9", "It is 9.", "cannot be worked out"),
        ("len('ab') + 2.9", "It is 4.9.", "only numbers"),
        ("(" * 900 + "1" + ")" * 900, "It is 1.", "only numbers"),
    ],
    ids=range(12),
)
def test_an_unsound_one_is_told_why(formula, text, fault):
    assert fault in calculation_fault(formula, text, quoted=QUOTED, given="")


def test_signs_and_powers():
    assert evaluate("-(2 ^ 3) − 1") == -9
