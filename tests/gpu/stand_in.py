"""Calls the stand-in driver of an emulated library, as another user of the same GPU would."""

import contextlib
import ctypes
from pathlib import Path

DEFAULT_STREAM, NON_BLOCKING, THREAD_LOCAL = 1, 1, 1


class Driver:
    """`driver.cuInit(0)` and so on. Integers are passed as 64 bits, and a failure raises RuntimeError."""

    def __init__(self, library: Path) -> None:
        self._find = ctypes.CDLL(str(library)).msc_emulated_symbol
        self._find.restype = ctypes.c_void_p

    def __getattr__(self, symbol):
        function = ctypes.CFUNCTYPE(ctypes.c_int)(self._find(symbol.encode()))

        def call(*arguments):
            if result := function(*(ctypes.c_uint64(each) if isinstance(each, int) else each for each in arguments)):
                text = ctypes.c_char_p()
                self.cuGetErrorString(result, ctypes.byref(text))
                raise RuntimeError(text.value.decode())

        return call

    def make(self, symbol, *arguments):
        """What a function puts in its first parameter."""
        made = ctypes.c_uint64()
        getattr(self, symbol)(ctypes.byref(made), *arguments)
        return made.value

    @contextlib.contextmanager
    def current(self):
        self.cuInit(0)
        self.cuCtxPushCurrent_v2(self.make("cuDevicePrimaryCtxRetain", 0))
        try:
            yield self
        finally:
            self.make("cuCtxPopCurrent_v2")
            self.cuDevicePrimaryCtxRelease_v2(0)
