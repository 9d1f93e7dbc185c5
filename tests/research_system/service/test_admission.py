"""When tasks start. Time is virtual, so nothing here waits."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest

from research_system.recording.clock import on_virtual_clock
from research_system.service.admission import Admission


def run_virtually(work):
    with ThreadPoolExecutor(1) as thread:
        asyncio.run(on_virtual_clock(work, thread))


def burst(tasks, seconds, lag_with):
    """The order of the starts, and the most that ran at once. `lag_with` is of those running."""
    started, running, most = [], set(), 0

    async def probe():
        await asyncio.sleep(lag_with(len(running)))

    async def task(admission, number):
        nonlocal most
        async with admission.turn():
            started.append(number)
            running.add(number)
            most = max(most, len(running))
            await asyncio.sleep(seconds)
            running.remove(number)

    async def main():
        admission = Admission(150, 0.2, probe)
        await asyncio.gather(*(task(admission, number) for number in range(tasks)))

    run_virtually(main())
    return started, most


def test_a_server_that_keeps_up_runs_a_whole_burst_at_once():
    assert burst(150, 110, lambda running: 0.01) == (list(range(150)), 150)


@pytest.mark.parametrize("capacity", [10, 60])
def test_one_that_lags_queues_the_rest_in_order_and_runs_them_all(capacity):
    started, most = burst(150, 110, lambda running: 0.01 if running <= capacity else 3)
    assert started == list(range(150)) and capacity <= most <= capacity + 12


def test_a_task_starts_on_an_idle_server_however_slow_that_is():
    assert burst(3, 5, lambda running: 100)[0] == [0, 1, 2]


def test_a_server_that_stops_starts_no_task_that_waits():
    async def main():
        admission = Admission(150, 0.2)
        async with admission.turn():
            admission.close()
            with pytest.raises(asyncio.CancelledError):
                async with admission.turn():
                    pass

    run_virtually(main())
