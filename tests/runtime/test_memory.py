"""Who owns results, what the arena asks of the system, and what a model keeps between calls."""

import contextlib
import gc
import itertools
import sys
import threading

import numpy as np
import pytest

from msc.runtime.loading import load
from tests.runtime.fake_model import SMALL, TABLE


def test_a_second_call_allocates_only_its_result(fake):
    x = np.arange(2000.0)[::2]
    fake.scale(x)
    before = fake.__msc__.statistics()
    fake.scale(x)
    after = fake.__msc__.statistics()
    assert (after.allocations, after.live_bytes) == (before.allocations + 1, before.live_bytes)


def test_calls_that_raise_or_are_refused_leak_nothing(fake):
    x, y, text = np.zeros(8)[::2], np.zeros(4), "".join(["some", "text"])

    def calls():
        assert fake.caught(5) == f"5 and {-(2**63)}"
        assert fake.pairs([(text, None)]) == {text: None}
        for arguments in ((x, y, True), (x, x, False), (x, y, None), (x, y[1:], False)):
            with contextlib.suppress(IndexError, TypeError, ValueError):
                fake.add_into(*arguments)

    def counters():
        gc.collect()
        return fake.__msc__.statistics(), [sys.getrefcount(value) for value in (x, y, text)]

    calls()
    before, blocks = counters(), sys.getallocatedblocks()
    for _ in range(500):
        calls()
    assert counters() == before
    assert sys.getallocatedblocks() < blocks + 200


def test_results_outlive_the_model_and_may_be_freed_on_any_thread(stateless_folder):
    results = [*load(stateless_folder).both_ways(1000)]
    gc.collect()
    assert np.shares_memory(*results)
    results[0][0] = -1
    thread = threading.Thread(target=results.pop, args=(0,))
    thread.start()
    thread.join()
    assert results[0].tolist() == [*range(999, 0, -1), -1]


@pytest.mark.parametrize("make", [lambda x: x[:3].copy(), lambda x: x[::2], lambda x: x[:4, :3].T[::-1]])
def test_a_view_of_an_argument_is_a_view_of_the_callers_array(fake, make):
    x = make(np.arange(24.0).reshape(6, 4))
    assert fake.view(x, (0, 3, 4, 4, 1)) is x
    for how, expected in [
        ((0, 4, 3, 1, 4), x.T),
        ((11, 2, 2, -4, -2), x[:0:-1, ::-2]),
        ((0, 1, 3, 0, 5), [x.diagonal()]),
    ]:
        result = fake.view(x, how)
        np.testing.assert_array_equal(result, expected)
        assert np.shares_memory(result, x)


def test_every_view_of_a_copied_argument_has_the_right_elements(fake):
    x = np.arange(48.0).reshape(6, 8)[::-1, 1::2].T
    for offset, rows, columns, down, across in itertools.product((0, 7, 23), (0, 2), (1, 3), (-6, 0, 5), (-1, 1, 4)):
        positions = offset + down * np.arange(rows)[:, None] + across * np.arange(columns)
        if ((positions >= 0) & (positions < 24)).all():
            result = fake.view(x, (offset, rows, columns, down, across))
            np.testing.assert_array_equal(result, x.ravel()[positions])


def test_a_large_transposed_argument_is_copied_whole(fake):
    x = np.arange(70.0 * 45).reshape(70, 45).T
    np.testing.assert_array_equal(fake.view(x, (0, 1, x.size, 0, 1))[0], x.ravel())


def test_views_that_numpy_would_protect_are_read_only(fake):
    x = np.zeros((2, 2))
    assert fake.view(x, (0, 1, 2, 2, 1)).flags.writeable
    assert not fake.view(x, (0, 3, 2, 0, 1)).flags.writeable
    x.flags.writeable = False
    assert not fake.view(x, (0, 1, 2, 2, 1)).flags.writeable


def test_globals_are_aligned_and_come_back_as_copies(fake):
    fake.tables()[0][:] = 0
    table, small, misalignment = fake.tables()
    np.testing.assert_array_equal(table, TABLE)
    np.testing.assert_array_equal(small, SMALL)
    assert misalignment == 0


def test_each_load_has_a_state_of_its_own(stateful_folder):
    first, second = load(stateful_folder), load(stateful_folder)
    assert [first.count(), first.count(), second.count()] == [(101, 1), (102, 2), (101, 1)]


def test_an_argument_that_the_model_keeps_is_copied(stateful):
    x = np.arange(500.0)
    assert stateful.exchange(x).size == 0
    x[:] = 0
    assert stateful.exchange(x[::2]).tolist() == list(range(500))
    live = stateful.__msc__.statistics().live_bytes
    for array in (x, x, x[::2]):
        stateful.exchange(array)
    assert stateful.__msc__.statistics().live_bytes == live


def test_a_long_chain_is_freed_without_recursion(fake):
    live = fake.__msc__.statistics().live_bytes
    fake.chain(500_000, 16, 0)
    assert fake.__msc__.statistics().live_bytes == live


def test_blocks_of_every_size_are_aligned(fake):
    assert fake.chain(20_000, 16, 1) == 0


def test_a_growing_array_does_not_fill_the_cache(fake):
    fake.chain(200, 1 << 20, 1 << 20)
    statistics = fake.__msc__.statistics()
    assert statistics.cached_bytes <= 1.5 * statistics.peak_bytes + (16 << 20)


@pytest.mark.parametrize("size", [-1, 2**50, 2**59])
def test_an_impossible_size_raises_and_the_next_call_works(fake, size):
    with pytest.raises(MemoryError, match="unable to allocate"):
        fake.both_ways(size)
    assert fake.both_ways(2)[1].tolist() == [1, 0]


def test_the_memory_limit(fake):
    fake.chain(100, 100_000, 0)
    fake.__msc__.configure(memory_limit=1 << 20)
    for size in (16, 100_000):
        with pytest.raises(MemoryError):
            fake.chain(100_000, size, 0)
    assert fake.chain(5, 100_000, 0) == 0
    fake.__msc__.configure(memory_limit=None)
    assert fake.chain(100, 100_000, 0) == 0


def test_the_recursion_limit_is_settable(fake):
    assert fake.depth() == 1000
    fake.__msc__.configure(recursion_limit=50)
    assert fake.depth() == 50
    with pytest.raises(ValueError, match="positive"):
        fake.__msc__.configure(recursion_limit=0)
    with pytest.raises(TypeError, match="no setting 'depth'"):
        fake.__msc__.configure(depth=1)
