from collections import Counter

NEIGHBOURS = [(dx, dy) for dx in (-1, 0, 1) for dy in (-1, 0, 1) if dx or dy]


def parse(picture):
    return {(x, y) for y, row in enumerate(picture.split("/")) for x, c in enumerate(row) if c == "#"}


def step(alive):
    counts = Counter((x + dx, y + dy) for x, y in alive for dx, dy in NEIGHBOURS)
    return {cell for cell, n in counts.items() if n == 3 or (n == 2 and cell in alive)}


def draw(alive):
    xs, ys = zip(*alive)
    return ["".join(".#"[(x, y) in alive] for x in range(min(xs), max(xs) + 1)) for y in range(min(ys), max(ys) + 1)]


def play(picture, generations):
    alive, seen = parse(picture), {}
    for generation in range(generations):
        key = frozenset(alive)
        if key in seen:
            return draw(alive), generation - seen[key]
        seen[key] = generation
        alive = step(alive)
    return draw(alive), None


CASES = [(play, "###", 5), (play, ".#./..#/###", 3)]
