"""Classes and functions as objects: made at run time, customised, and looked into by name."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass


def modulo(k):
    class Residue:
        modulus = k
        made = 0

        def __init__(self, value):
            self.value = value % k
            Residue.made += 1

        def __add__(self, other):
            return Residue(self.value + other.value)

        @classmethod
        def one(cls):
            return cls(1)

    class Doubled(Residue):
        def __init__(self, value):
            super().__init__(2 * value + k)

    return Residue, Doubled


def class_factory(n):
    rings = [modulo(k) for k in range(2, n)]
    sums = [(plain(5) + doubled.one()).value for plain, doubled in rings]
    (first, derived), (second, _) = rings[:2]
    related = isinstance(derived(1), first), isinstance(derived(1), second), first is second
    return sums, related, first.made, type(second(0)).modulus


class Machine:
    def __init__(self):
        self.total, self.steps = 1, 0

    def op_inc(self):
        self.total += 1

    def op_double(self):
        self.total *= 2


def by_name(operations, field):
    machine = Machine()
    for name in operations:
        getattr(machine, "op_" + name)()
    setattr(machine, field, getattr(machine, field) + 10)
    return hasattr(machine, field[1:]), dict(vars(machine))


class Interned:
    latest = None

    def __new__(cls, value):
        if cls.latest is None or cls.latest.value != value:
            cls.latest = super().__new__(cls)
        return cls.latest

    def __init__(self, value):
        self.value = value


class Pair(tuple):
    def __new__(cls, a, b):
        return super().__new__(cls, (a, b))


class Counting(type):
    calls = 0

    def __call__(cls, *args):
        Counting.calls += 1
        return super().__call__(*args)


class Counted(metaclass=Counting):
    pass


def construction(n):
    Counted.plus = lambda self, k: n + k
    return Interned(n) is Interned(2), Pair(n, 1)[0], Counted().plus(1), Counted.calls


def counted(function):
    @functools.wraps(function)
    def wrapper(*args, **kwargs):
        wrapper.calls += 1
        return function(*args, **kwargs)

    wrapper.calls = 0
    return wrapper


@counted
def square(x):
    return x * x


def function_objects(n):
    shifts = [counted(lambda x, i=i: x + i) for i in range(n)]
    chosen = shifts[1]
    chosen(square(n))
    return square.calls, [shift.calls for shift in shifts], chosen.__name__, shifts.index(chosen)


class Squares(Mapping):
    def __init__(self, count):
        self.count = count

    def __getitem__(self, key):
        if key >= self.count:
            raise KeyError(key)
        return key * key

    def __iter__(self):
        return iter(range(self.count))

    def __len__(self):
        return self.count


def mixins(n):
    match Squares(n):
        case {2: found}:
            return found, list(Squares(n).values())
    return Squares(n).get(7, -1), []


def spread(items, names):
    def options(a=0, *rest, b=1, **others):
        return a, len(rest), b, len(others)

    return options(*items, 5, *items, **dict.fromkeys(names, 7)), len(range(*items))


class Lenient:
    @property
    def broken(self):
        raise AttributeError("broken")

    def __getattr__(self, name):
        return len(name)


@dataclass(frozen=True)
class Frozen:
    value: int

    @functools.cached_property
    def successor(self):
        print("computing")
        return self.value + 1


def lookups(n):
    record, table = Frozen(n), {1: 1}
    return Lenient().broken, record.successor + record.successor, len({**table, 3: table.setdefault(2, n)})


def keyword_order(names):
    return list((lambda **given: given)(first=0, **dict.fromkeys(names, 1), last=2))


class Swallowing:
    level = 1

    def __enter__(self):
        return [0] * self.level

    def __exit__(self, *details):
        return True


def targets(n):
    manager, a = Swallowing(), -1
    manager.level = n
    with manager as (a, b):
        del manager.level
        del manager.level
        a = 5
    return a, manager.level


def masked(seed):
    return (seed * 6364136223846793005 + 1442695040888963407) % 2**63, ((seed << 40) - seed * seed) & 0xFFFFFFFF


CASES = [
    (class_factory, 5),
    (by_name, ["inc", "double"], "steps"),
    (by_name, ["halve"], "total"),
    *[(construction, n) for n in (1, 2)],
    *[(function_objects, n) for n in (2, 3)],
    *[(mixins, n) for n in (1, 3)],
    (spread, [1, 9], ["b", "c"]),
    (lookups, 3),
    (keyword_order, ["b", "a"]),
    *[(targets, n) for n in (2, 3)],
    (spread, [4], ["a"]),
    *[(masked, seed) for seed in (3, -(2**62), 2**63 - 1)],
]
