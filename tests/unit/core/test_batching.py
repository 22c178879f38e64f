from itertools import chain, count, pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bdi_core.batching import batch_by_size


@pytest.mark.parametrize(
    ("sizes", "expected"),
    [
        pytest.param([], [], id="empty"),
        pytest.param([2, 3], ["ab"], id="at-limit"),
        pytest.param([3, 3], ["a", "b"], id="over-limit"),
        pytest.param([9, 1, 9], ["a", "b", "c"], id="oversized"),
        pytest.param([5, 0, 1], ["ab", "c"], id="zero-size"),
    ],
)
def test_batch_boundaries(sizes, expected):
    batches = batch_by_size(zip("abc", sizes, strict=False), max_size=5)
    assert list(map("".join, batches)) == expected


@given(st.lists(st.integers(0, 20)), st.integers(1, 15))
def test_batches_are_ordered_and_maximal(sizes, max_size):
    batches = list(batch_by_size(((size, size) for size in sizes), max_size))
    assert list(chain.from_iterable(batches)) == sizes
    assert all(batch and (len(batch) == 1 or sum(batch) <= max_size) for batch in batches)
    assert all(sum(batch) + successor[0] > max_size for batch, successor in pairwise(batches))


def test_input_is_consumed_lazily():
    values = count()
    assert next(batch_by_size(((value, 1) for value in values), max_size=2)) == [0, 1]
    assert next(values) == 3
