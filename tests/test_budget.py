import pytest

from research_system.budget import Amount, BudgetExhausted, Ledger, Price, Usage


def usd(amount, tokens=0):
    return Amount.of(amount, tokens)


def test_calls_in_flight_count_against_the_cap():
    ledger = Ledger(usd(1))
    with ledger.reserve("worker", usd(0.6)) as first:
        with pytest.raises(BudgetExhausted), ledger.reserve("worker", usd(0.6)):
            pass
        first.settle(usd(0.1))
    assert (ledger.spent, ledger.left) == (usd(0.1), usd(0.9))


def test_a_call_that_never_settles_is_charged_its_worst_case():
    ledger = Ledger(usd(1))
    with pytest.raises(RuntimeError), ledger.reserve("lead", usd(0.6)):
        raise RuntimeError
    assert ledger.by_role == {"lead": usd(0.6)}


def test_a_share_never_has_more_than_its_parent():
    parent = Ledger(usd(1))
    one, other = parent.share(usd(5)), parent.share(usd(0.5))
    with one.reserve("worker", usd(0.7)):
        pass
    assert (one.cap, other.left, parent.spent) == (usd(1), usd(0.3), usd(0.7))


def test_the_token_cap_holds_a_free_model():
    with pytest.raises(BudgetExhausted), Ledger(usd(1, 10)).reserve("worker", usd(0, 11)):
        pass


def test_small_charges_add_up_to_the_cap_exactly():
    ledger = Ledger(usd(0.3))
    for _ in range(3):
        with ledger.reserve("worker", usd(0.1)):
            pass
    assert ledger.spent.usd == 0.3


def test_cached_tokens_are_part_of_the_input():
    assert Price(1, 5, 0.1).of(Usage(1_000, 100, 800)) == usd(0.00078, 1_100)
