"""LSTM and GRU."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from msc.checks import check_shape
from msc.nn.basic import Dropout
from msc.nn.cell import Cell
from msc.nn.functional import affine, sigmoid
from msc.nn.initializers import initial
from msc.parameters import Array

State = tuple[Array, ...]


class _Recurrent(Cell):
    """Takes (length, batch, input_size), or with `batch_first` (batch, length, input_size).

    A state has shape (num_layers * directions, batch, hidden_size). Parameters are `weight_ih_l0`, `weight_hh_l0`,
    `bias_ih_l0`, `bias_hh_l0` and so on, with `_reverse` after those of the backward direction.
    """

    gates: int

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        has_bias: bool = True,
        batch_first: bool = False,
        dropout: float = 0.0,
        bidirectional: bool = False,
        dtype: DTypeLike = np.float32,
    ) -> None:
        super().__init__()
        if num_layers < 1:
            raise ValueError(f"num_layers is at least 1, not {num_layers}")
        self.input_size, self.hidden_size, self.num_layers = input_size, hidden_size, num_layers
        self.batch_first = batch_first
        directions, rows = ("", "_reverse") if bidirectional else ("",), self.gates * hidden_size
        self.layers = tuple(tuple(f"l{layer}{way}" for way in directions) for layer in range(num_layers))
        for depth, layer in enumerate(self.layers):
            widths = {"ih": hidden_size * len(layer) if depth else input_size, "hh": hidden_size}
            for suffix in layer:
                for source, width in widths.items():
                    setattr(self, f"weight_{source}_{suffix}", initial(None, (rows, width), dtype, hidden_size))
                for source in widths:
                    bias = initial(None, (rows,), dtype, hidden_size) if has_bias else None
                    setattr(self, f"bias_{source}_{suffix}", bias)
        self.dropout = Dropout(p=dropout) if dropout else None

    def _step(self, from_input: Array, from_hidden: Array, state: State) -> State:
        raise NotImplementedError

    def _project(self, x: Array, name: str) -> Array:
        return affine(x, getattr(self, f"weight_{name}"), getattr(self, f"bias_{name}"), self.float_type)

    def _sweep(
        self, x: Array, suffix: str, start: tuple[Array | None, ...], lengths: Array | None
    ) -> tuple[Array, State]:
        """One layer, in one direction."""
        driven = self._project(x, f"ih_{suffix}")
        steps, shape, dtype = len(x), (x.shape[1], self.hidden_size), driven.dtype
        state = tuple([np.zeros(shape, dtype) if part is None else part.astype(dtype) for part in start])
        outputs = np.zeros((steps, *shape), dtype)
        for count in range(steps):
            t = steps - 1 - count if suffix.endswith("_reverse") else count
            stepped = self._step(driven[t], self._project(state[0], f"hh_{suffix}"), state)
            if lengths is None:
                outputs[t], state = stepped[0], stepped
            else:
                live = (t < lengths)[:, None]
                outputs[t] = np.where(live, stepped[0], 0)
                state = tuple([np.where(live, new, old) for new, old in zip(stepped, state)])
        return outputs, state

    def _run(self, x: Array, start: tuple[Array | None, ...], lengths: Array | None) -> tuple[Array, State]:
        if x.ndim != 3:
            raise ValueError(f"{type(self).__name__} takes an array of 3 axes, not {x.ndim}")
        x = x.swapaxes(0, 1) if self.batch_first else x
        shape = (self.num_layers * len(self.layers[0]), x.shape[1], self.hidden_size)
        for part in start:
            if part is not None:
                check_shape(f"the state of this {type(self).__name__}", part.shape, shape)
        finals: list[State] = []
        for depth, layer in enumerate(self.layers):
            if depth and self.dropout is not None:
                x = self.dropout(x)
            outputs = []
            for suffix in layer:
                own = tuple([None if part is None else part[len(finals)] for part in start])
                output, final = self._sweep(x, suffix, own, lengths)
                outputs.append(output)
                finals.append(final)
            x = np.concatenate(outputs, axis=-1)
        return x.swapaxes(0, 1) if self.batch_first else x, tuple([np.stack(parts) for parts in zip(*finals)])

    def _gate(self, gates: Array, at: int) -> Array:
        return gates[:, at * self.hidden_size : (at + 1) * self.hidden_size]


class LSTM(_Recurrent):
    gates = 4

    def construct(self, x: Array, hx: State | None = None, seq_length: Array | None = None) -> tuple[Array, State]:
        """Returns `output, (h, c)`. Past its `seq_length`, a sequence keeps its state and puts out zeros."""
        return self._run(x, (None, None) if hx is None else (hx[0], hx[1]), seq_length)

    def _step(self, from_input: Array, from_hidden: Array, state: State) -> State:
        gates = from_input + from_hidden
        c = sigmoid(self._gate(gates, 1)) * state[1] + sigmoid(self._gate(gates, 0)) * np.tanh(self._gate(gates, 2))
        return sigmoid(self._gate(gates, 3)) * np.tanh(c), c


class GRU(_Recurrent):
    gates = 3

    def construct(self, x: Array, hx: Array | None = None, seq_length: Array | None = None) -> tuple[Array, Any]:
        """Returns `output, h`. Past its `seq_length`, a sequence keeps its state and puts out zeros."""
        output, (h,) = self._run(x, (hx,), seq_length)
        return output, h

    def _step(self, from_input: Array, from_hidden: Array, state: State) -> State:
        reset = sigmoid(self._gate(from_input, 0) + self._gate(from_hidden, 0))
        keep = sigmoid(self._gate(from_input, 1) + self._gate(from_hidden, 1))
        proposed = np.tanh(self._gate(from_input, 2) + reset * self._gate(from_hidden, 2))
        return (proposed + keep * (state[0] - proposed),)
