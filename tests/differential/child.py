"""Runs cases in a process that may crash or hang."""

import functools
import multiprocessing
import signal
import sys
from collections.abc import Callable, Mapping, Sequence
from multiprocessing.connection import Connection

from msc.outcomes import Function
from tests.differential.cases import Case


class Child:
    """A forked process that runs each case both under CPython and on an engine, so that their globals stay in step."""

    def __init__(
        self, cases: Sequence[Case], load: Callable[[], Mapping[str, Function]], describe: Callable[[Exception], str]
    ) -> None:
        self._cases, self._load, self._describe = cases, load, describe
        self._start()

    def differences(self, case: Case, hang_seconds: float) -> list[str]:
        self._connection.send(self._cases.index(case))
        try:
            if self._connection.poll(hang_seconds):
                return self._connection.recv()
            ending = f"no answer in {hang_seconds} s"
        except EOFError:
            self._process.join()
            code = self._process.exitcode
            ending = f"crashed with {signal.Signals(-code).name if code < 0 else f'exit status {code}'}"
        self.stop()
        self._start()
        return [ending]

    def stop(self) -> None:
        self._process.kill()
        self._process.join()
        self._connection.close()

    def _start(self) -> None:
        context = multiprocessing.get_context("fork")
        self._connection, theirs = context.Pipe()
        sys.stdout.flush()
        self._process = context.Process(target=self._serve, args=(theirs,), daemon=True)
        self._process.start()
        theirs.close()

    def _serve(self, connection: Connection) -> None:
        self._connection.close()  # So that this process ends when its parent does.
        load = functools.cache(self._load)
        while True:
            case = self._cases[connection.recv()]
            try:
                connection.send(case.differences(load()[case.name]))
            except Exception as error:
                connection.send([self._describe(error)])
