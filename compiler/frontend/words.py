"""Where the words of the wire format come from and go to: an entry's own boundary, or the exchange with a callback."""

from __future__ import annotations

from dataclasses import dataclass

from msc.compiler.builder import Builder
from msc.compiler.ir.nodes import Operand
from msc.compiler.ir.types import BOOL, I64, SIZE, Declared, DType, plain
from msc.compiler.primitives import control
from msc.compiler.primitives.externs import EXTERN, RECEIVE_ARRAY, SEND_ARRAY


@dataclass(frozen=True)
class Words:
    """Those of the entry itself."""

    builder: Builder

    def read(self, declared: Declared, slot: int | None = None) -> Operand:
        """An array's ref has a `slot`, its place among the signature's arrays."""
        return self.builder.emit(control.INPUT, [], [declared], attributes={} if slot is None else {"slot": slot})[0]

    def write(self, word: Operand) -> None:
        self.builder.emit(control.OUTPUT, [word])


class CallbackWords(Words):
    """A number crosses as its bits. A ref that is read belongs to the reader, unlike an entry's, which is borrowed."""

    def read(self, declared: Declared, slot: int | None = None) -> Operand:
        builder, dtype = self.builder, plain(declared)
        if not isinstance(dtype, DType):
            return builder.emit(EXTERN, [], [declared], attributes={"name": RECEIVE_ARRAY})[0]
        if declared == SIZE:
            return builder.emit(EXTERN, [], [SIZE], attributes={"name": "receive_word"})[0]
        (word,) = builder.extern("receive_word")
        bits = builder.cast(word, DType(f"u{dtype.bits}"))
        return builder.cast(bits, BOOL) if dtype is BOOL else builder.bitcast(bits, dtype)

    def write(self, word: Operand) -> None:
        builder, dtype = self.builder, word.type
        if isinstance(dtype, DType):
            bits = word if dtype in (BOOL, I64) else builder.bitcast(word, DType(f"u{dtype.bits}"))
            builder.extern("send_word", builder.cast(bits, I64))
        else:
            builder.emit(EXTERN, [word], attributes={"name": SEND_ARRAY})
