import asyncio

from research_system.budget import Amount, BudgetExhausted, Ledger, Price, Usage
from tests.support.scripted import on_virtual_time


def usd(amount, tokens=0):
    return Amount.of(amount, tokens)


async def call(ledger, worst_case, charge=None):
    """Returns when the call began."""
    async with ledger.reserve("worker", worst_case) as reservation:
        began = asyncio.get_running_loop().time()
        await asyncio.sleep(1)
        reservation.settle(charge or worst_case)
    return began


def together(*calls):
    async def main():
        return await asyncio.gather(*calls, return_exceptions=True)

    return [type(r) if isinstance(r, Exception) else r for r in on_virtual_time(main())]


def test_a_call_waits_for_those_in_flight_when_both_could_pass_the_cap():
    ledger = Ledger(usd(1))
    assert together(*(call(ledger, usd(0.6), usd(0.3)) for _ in range(3))) == [
        0,
        1,
        BudgetExhausted,
    ]
    assert ledger.spent == usd(0.6)


def test_a_call_that_never_settles_is_charged_its_worst_case():
    ledger = Ledger(usd(1))
    assert together(asyncio.wait_for(call(ledger, usd(0.6), usd(0.1)), 0.5)) == [TimeoutError]
    assert ledger.by_role == {"worker": usd(0.6)}


def test_a_share_is_no_more_than_its_parent_has_left():
    parent = Ledger(usd(1))
    together(call(parent.share(usd(5)), usd(0.7)))
    assert (parent.spent, parent.share(usd(5)).cap) == (usd(0.7), usd(0.3))


def test_a_worst_case_may_reach_into_what_was_not_shared_out_but_not_into_other_shares():
    team = Ledger(usd(1)).share(usd(0.8))
    one, other = team.share(usd(0.4)), team.share(usd(0.4))
    assert together(call(one, usd(0.6), usd(0.1)), call(other, usd(0.61))) == [0, BudgetExhausted]


def test_the_token_cap_holds_a_free_model():
    assert together(call(Ledger(usd(1, 10)), usd(0, 11))) == [BudgetExhausted]


def test_small_charges_add_up_to_the_cap_exactly():
    ledger = Ledger(usd(0.3))
    assert together(*(call(ledger, usd(0.1)) for _ in range(3))) == [0, 0, 0]
    assert ledger.spent.usd == 0.3


def test_cached_tokens_are_part_of_the_input():
    assert Price(1, 5, 0.1).of(Usage(1_000, 100, 800)) == usd(0.00078, 1_100)
