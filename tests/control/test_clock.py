"""The system's clock may be set at any time."""

import pytest

from trimtab.control.clock import SteadyClock


@pytest.mark.parametrize("step", [-600, 600])
def test_a_step_changes_no_wait_by_much_and_is_caught_up_with_in_the_end(step):
    elapsed, skew = 0, 0
    clock = SteadyClock(lambda: 1000 + elapsed + skew, lambda: 7 + elapsed)
    assert clock() == 1000

    elapsed, skew = 100, step
    assert clock() == pytest.approx(1100, abs=2.001)
    elapsed = 9 * 3600
    assert clock() == 1000 + elapsed + step
