"""The pool covers each loop exactly, and calls are safe from many threads and after a fork."""

import os
import subprocess
import sys
import textwrap
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from msc.runtime.loading import load


def run_python(folder, code):
    """In a process of its own, so that a hang or a crash fails only this test."""
    script = f"import os, sys, threading, time, numpy as np\nimport {folder.name} as model\n{textwrap.dedent(code)}"
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=folder.parent, capture_output=True, text=True, timeout=120
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


@pytest.mark.parametrize("threads", [1, 2, 3, 7])
def test_every_piece_runs_once_whatever_the_thread_count(fake, threads):
    fake.__msc__.configure(threads=threads)
    for count, grain, rounds in [(0, 1, 1), (5, 8, 3), (2, 1, 2000), (1000, 7, 200), (2**20 + 5, 1, 1)]:
        assert fake.cover(count, grain, rounds) == 0


def test_contexts_with_different_thread_counts_share_the_pool(stateless_folder):
    def work(threads):
        model = load(stateless_folder)
        model.__msc__.configure(threads=threads)
        return sum(model.cover(100, 3, 50) for _ in range(40))

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, [2, 5, 3, 1])) == [0] * 4


def test_workers_wake_after_sleeping_and_after_a_fork(stateless_folder):
    code = """
        model.__msc__.configure(threads=3)
        model.gather(3)
        time.sleep(0.05)
        model.gather(3)
        if os.fork() == 0:
            model.gather(3)
            os._exit(model.cover(1000, 7, 10))
        print(os.wait()[1])
    """
    assert run_python(stateless_folder, code) == "0"


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_artifacts_share_their_workers(stateless_folder, stateful_folder):
    code = f"""
        import msc
        counts = []
        for each in (model, msc.load({str(stateful_folder)!r})):
            each.__msc__.configure(threads=5)
            assert each.cover(1000, 7, 3) == 0
            counts.append(len(os.listdir("/proc/self/task")))
        print(counts[1] - counts[0], end="")
    """
    assert run_python(stateless_folder, code) == "0"


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_idle_workers_sleep(stateless_folder):
    code = """
        before = set(os.listdir("/proc/self/task"))
        model.__msc__.configure(threads=2)
        model.gather(2)
        (worker,) = set(os.listdir("/proc/self/task")) - before
        while open(f"/proc/self/task/{worker}/stat").read().rpartition(")")[2].split()[0] != "S":
            time.sleep(0.01)
        print("asleep")
    """
    assert run_python(stateless_folder, code) == "asleep"


def test_the_thread_count_comes_from_the_environment(stateless_folder, monkeypatch):
    monkeypatch.setenv("MSC_NUM_THREADS", "5")
    assert load(stateless_folder).__msc__.statistics().threads == 5
    monkeypatch.setenv("MSC_NUM_THREADS", "many")
    assert 1 <= load(stateless_folder).__msc__.statistics().threads <= os.cpu_count()


@pytest.mark.skipif(sys.platform != "linux", reason="needs affinity")
def test_the_thread_count_honours_affinity(stateless_folder, monkeypatch):
    monkeypatch.delenv("MSC_NUM_THREADS", raising=False)
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(allowed)])
    try:
        assert load(stateless_folder).__msc__.statistics().threads == 1
    finally:
        os.sched_setaffinity(0, allowed)


def test_a_model_without_state_runs_calls_side_by_side(fake):
    flags = np.zeros(2)
    waiter = threading.Thread(target=fake.wait_for_flag, args=(flags,), daemon=True)
    waiter.start()
    while not flags[0]:
        time.sleep(0.001)
    np.testing.assert_array_equal(fake.tables()[0][:2], [0, 1])
    flags[1] = 1
    waiter.join()


def test_calls_on_a_model_with_state_take_turns(stateful):
    with ThreadPoolExecutor(4) as pool:
        counts = list(pool.map(lambda _: stateful.count(), range(4000)))
    assert sorted(counts) == [(100 + n, n) for n in range(1, 4001)]


def test_a_fork_in_the_middle_of_a_change_of_state_is_an_error_not_a_hang(stateful_folder):
    code = """
        flags = np.zeros(2)
        threading.Thread(target=model.wait_for_flag, args=(flags,)).start()
        while not flags[0]:
            time.sleep(0.001)
        if os.fork() == 0:
            try:
                model.count()
            except RuntimeError as error:
                print(error, flush=True)
            os._exit(0)
        os.wait()
        flags[1] = 1
    """
    assert "was forked while a call" in run_python(stateful_folder, code)


def test_ctrl_c_ends_a_long_call_and_the_next_one_works(stateless_folder):
    code = """
        import signal
        signal.signal(signal.SIGINT, signal.default_int_handler)
        for endless in (lambda: model.cover(100, 7, 2**62), lambda: model.cover(1, 7, 2**62)):
            try:
                threading.Timer(0.05, signal.raise_signal, [signal.SIGINT]).start()
                endless()
            except KeyboardInterrupt:
                print(model.cover(100, 7, 2), end="")
    """
    assert run_python(stateless_folder, code) == "00"
