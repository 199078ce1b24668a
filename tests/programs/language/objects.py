"""Classes, recursive structures, and state that lasts from call to call."""

import enum
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np


class Node:
    def __init__(self, key):
        self.key = key
        self.left = self.right = None

    def insert(self, key):
        if key < self.key:
            self.left = Node(key) if self.left is None else self.left.insert(key)
        else:
            self.right = Node(key) if self.right is None else self.right.insert(key)
        return self


def _height(node):
    return 0 if node is None else 1 + max(_height(node.left), _height(node.right))


def search_tree(keys):
    root = Node(keys[0])
    for key in keys[1:]:
        root.insert(key)
    ordered, stack, node = [], [], root
    while stack or node:
        while node:
            stack.append(node)
            node = node.left
        node = stack.pop()
        ordered.append(node.key)
        node = node.right
    return ordered, _height(root)


@dataclass(frozen=True)
class Cons:
    head: int
    tail: "Cons | None" = None


def linked(n):
    cell, total = None, 0
    for i in range(n):
        cell = Cons(i, cell)
    while cell is not None:
        total, cell = total * 10 + cell.head, cell.tail
    return total


class Number:
    def __init__(self, value):
        self.value = value

    def evaluate(self):
        return self.value


class Sum:
    def __init__(self, left, right):
        self.left, self.right = left, right

    def evaluate(self):
        return self.left.evaluate() + self.right.evaluate()


class Product(Sum):
    def evaluate(self):
        return self.left.evaluate() * self.right.evaluate()


def calculator(text):
    stack = []
    for token in text.split():
        if token in ("+", "*"):
            right, left = stack.pop(), stack.pop()
            stack.append((Sum if token == "+" else Product)(left, right))
        else:
            stack.append(Number(int(token)))
    return stack[-1].evaluate()


class Account:
    opened = 0

    def __init__(self, balance):
        Account.opened += 1
        self.__balance = balance

    @property
    def balance(self):
        return self.__balance

    @balance.setter
    def balance(self, amount):
        self.__balance = max(amount, 0)

    @classmethod
    def empty(cls):
        return cls(0)

    @staticmethod
    def fee(amount):
        return amount // 10


def accounts(amount):
    account = Account.empty()
    account.balance += amount - Account.fee(amount)
    return account.balance, Account.opened


@dataclass(order=True)
class Task:
    priority: int
    name: str = field(compare=False)
    tags: list = field(default_factory=list, compare=False)

    def __post_init__(self):
        self.tags.append(len(self.name))


def tasks(priorities):
    queue = sorted(Task(p, "t" * p) for p in priorities)
    return [task.name for task in queue], queue[0] == Task(1, "other"), repr(queue[-1])


class Point(NamedTuple):
    x: float
    y: float = 0.0

    def norm(self):
        return (self.x**2 + self.y**2) ** 0.5


def moved(point, steps):
    for _ in range(steps):
        point = point._replace(x=point.x + 1)
    return point, point.norm(), str(point)


class Polynomial:
    def __init__(self, *terms):
        self.terms = list(terms)

    def __len__(self):
        return len(self.terms)

    def __getitem__(self, power):
        return self.terms[power]

    def __call__(self, x):
        return sum(c * x**k for k, c in enumerate(self))

    def __rmul__(self, scale):
        return Polynomial(*[scale * c for c in self.terms])

    def __iter__(self):
        yield from self.terms


def overloaded(x):
    p = x * Polynomial(1.0, 2.0, 3.0)
    return p(2.0), p[-1], bool(p), 2.0 in p


class Light(enum.Enum):
    RED = 0
    GREEN = 1
    AMBER = 2

    def following(self):
        return Light((self.value + 1) % 3)


def traffic(steps):
    light, stops = Light.RED, {Light.RED: 0, Light.AMBER: 0}
    for _ in range(steps):
        light = light.following()
        if light != Light.GREEN:
            stops[light] += 1
    return light.name, list(stops.values()), f"{light}"


def late_attribute(n):
    nodes = [Number(i) for i in range(n)]
    nodes[0].note = 7
    return [getattr(node, "note", -1) for node in nodes], len({*nodes, nodes[0]}), nodes[-1].note


CALLS = 0
HISTORY = [0.5]


class Average:
    def __init__(self):
        self.level, self.table = np.zeros(2), {"seen": 0}

    def add(self, x):
        self.level = 0.5 * (self.level + x)
        self.table["seen"] += 1


AVERAGE = Average()


def history():
    return CALLS, HISTORY, AVERAGE.table["seen"]


def remember(x):
    global CALLS
    CALLS += 1
    HISTORY.append(float(x[0]))
    AVERAGE.add(x)
    return AVERAGE.level


CASES = [
    (accounts, 50),
    (accounts, -50),
    (history,),
    (remember, np.array([2.0, 4.0])),
    (remember, np.array([1.0, 0.0])),
    (history,),
    (search_tree, [5, 2, 8, 1, 9, 3]),
    (linked, 5),
    (calculator, "2 3 + 4 * -1 +"),
    (tasks, [3, 1, 2]),
    (moved, Point(1.0, 4.0), 2),
    (overloaded, 2.0),
    (traffic, 5),
    (late_attribute, 1),
    (late_attribute, 3),
]
