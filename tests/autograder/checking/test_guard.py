"""What counts against the time of guarded code."""

import gc
import weakref

from autograder.checking.guard import run_guarded


class Cycle:
    def __init__(self):
        self.itself = self


def test_guarded_code_pays_for_its_own_garbage_and_no_other():
    earlier, own = [Cycle()], []
    left_over = weakref.ref(earlier[0])

    def action():
        earlier.clear()
        own.append(weakref.ref(Cycle()))
        run_guarded(lambda: None, {})
        gc.collect()
        own.append(left_over() is not None)

    assert run_guarded(action, {}).error is None
    assert (own[0](), own[1]) == (None, True)
    gc.collect()
    assert left_over() is None
