import numpy as np
import pytest

from fymdn.checks import whole_number


@pytest.mark.parametrize("value", [100_000, 1e5, np.float32(1e5), np.int64(100_000)])
def test_a_count_may_be_a_whole_float(value):
    count = whole_number("n", value)
    assert (count, type(count)) == (100_000, int)


@pytest.mark.parametrize("value", [2.5, 0.0, -1, np.inf, np.nan, True, "3", None])
def test_what_is_no_count(value):
    with pytest.raises(ValueError, match="must be a whole number, 1 or more"):
        whole_number("n", value)
