"""Sets CPython up for the interpreter, which recurs as deeply as the model nests, times a dozen frames of its own."""

import gc
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

_Result = TypeVar("_Result")
_THREAD = "msc compiler"


def has_deep_stack() -> bool:
    return threading.current_thread().name == _THREAD


def with_deep_stack(work: Callable[[], _Result]) -> _Result:
    if has_deep_stack():
        return work()
    outcome: Future[_Result] = Future()

    def run() -> None:
        try:
            outcome.set_result(work())
        except BaseException as failure:
            outcome.set_exception(failure)

    # CPython maps and unmaps a chunk of frames each time the depth crosses one's edge. A frame just over a power of two
    # gets a chunk of twice that, and the rest of it then holds all the frames above.
    run.__code__ = run.__code__.replace(co_stacksize=1 << 18)
    limit, size, thresholds = sys.getrecursionlimit(), threading.stack_size(256 << 20), gc.get_threshold()
    sys.setrecursionlimit(max(limit, 50_000))
    gc.set_threshold(100_000)
    try:
        threading.Thread(target=run, name=_THREAD, daemon=True).start()
        return outcome.result()
    finally:
        threading.stack_size(size)
        sys.setrecursionlimit(limit)
        gc.set_threshold(*thresholds)
