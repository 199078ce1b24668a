import math
from itertools import product


def solve(puzzle):
    size = math.isqrt(len(puzzle))
    box = math.isqrt(size)
    grid = [[int(c) if c != "." else 0 for c in puzzle[r * size : (r + 1) * size]] for r in range(size)]

    def options(r, c):
        used = set(grid[r]) | {row[c] for row in grid}
        top, left = r - r % box, c - c % box
        used.update(grid[top + i][left + j] for i, j in product(range(box), repeat=2))
        return set(range(1, size + 1)) - used

    def search():
        empty = [(r, c) for r in range(size) for c in range(size) if not grid[r][c]]
        if not empty:
            return True
        r, c = min(empty, key=lambda cell: len(options(*cell)))
        for digit in sorted(options(r, c)):
            grid[r][c] = digit
            if search():
                return True
        grid[r][c] = 0
        return False

    if not search():
        raise ValueError("no solution")
    return "\n".join(" ".join(map(str, row)) for row in grid)


CASES = [(solve, "1..4.4...1.3..2."), (solve, "12.3..4.........")]
