import gc
import weakref
from unittest.mock import Mock

from research_system.service.execution import TaskRunner
from research_system.service.settings import Capacity


class Cycle:
    def __init__(self):
        self.itself = self


def test_what_ended_tasks_leave_is_freed_within_a_hundred_more():
    executor = TaskRunner(Mock(), Capacity(), {})
    gc.disable()
    try:
        for _ in range(2):
            task = Cycle()
            # Into the oldest generation, as a task of some minutes is.
            gc.collect()
            left = weakref.ref(task)
            del task
            assert left()
            for _ in range(100):
                executor.ended(Mock(), Mock())
            assert not left()
    finally:
        gc.enable()
