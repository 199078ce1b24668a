"""Updates of rank 1 that wait until a block of them can be made by one matrix product."""

from dataclasses import dataclass

import numpy as np

from msc.compiler.library.numpy.intrinsics import Array, Like


@dataclass(frozen=True)
class Postponed:
    """Stands for `a - columns.T @ rows`. A `count` says how many of the terms have been noted so far."""

    a: Array
    columns: Array
    rows: Array

    @staticmethod
    def of(a: Array, room: int) -> "Postponed":
        return Postponed(a, np.zeros((room, len(a)), a.dtype), np.zeros((room, len(a)), a.dtype))

    @property
    def transposed(self) -> "Postponed":
        return Postponed(self.a.T, self.rows, self.columns)

    def note(self, count: int, column: Array, row: Array) -> None:
        """The term reaches the last rows and columns, as many as its factors have items."""
        n = len(self.a)
        self.columns[count, n - len(column) :], self.rows[count, n - len(row) :] = column, row

    def column(self, count: int, k: int) -> Like:
        """From the diagonal down."""
        return self.a[k:, k] - self.rows[:count, k] @ self.columns[:count, k:]

    def times(self, count: int, first_row: int, vector: Array) -> Like:
        """The product of the last rows and columns with `vector`."""
        first = len(self.a) - len(vector)
        owed = (self.rows[:count, first:] @ vector) @ self.columns[:count, first_row:]
        return self.a[first_row:, first:] @ vector - owed

    def settle(self, first: int) -> None:
        self.a[first:, first:] -= self.columns[:, first:].T @ self.rows[:, first:]
