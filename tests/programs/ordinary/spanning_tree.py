from typing import NamedTuple


class Edge(NamedTuple):
    weight: float
    u: int
    v: int


class DisjointSet:
    def __init__(self, n: int) -> None:
        self.parent = list(range(n))
        self.size = [1] * n

    def find(self, x: int) -> int:
        if self.parent[x] != x:
            self.parent[x] = self.find(self.parent[x])
        return self.parent[x]

    def union(self, a: int, b: int) -> bool:
        a, b = map(self.find, (a, b))
        if a == b:
            return False
        if self.size[a] < self.size[b]:
            a, b = b, a
        self.parent[b] = a
        self.size[a] += self.size[b]
        return True


def kruskal(n: int, raw: list[tuple[float, int, int]]):
    sets = DisjointSet(n)
    tree = [e for e in sorted(Edge(*r) for r in raw) if sets.union(e.u, e.v)]
    groups: dict[int, list[int]] = {}
    for node in range(n):
        groups.setdefault(sets.find(node), []).append(node)
    return sum(e.weight for e in tree), str(tree[0]), list(groups.values())


CASES = [(kruskal, 6, [(2.5, 0, 1), (1.0, 1, 2), (3.0, 0, 2), (0.5, 4, 5)])]
