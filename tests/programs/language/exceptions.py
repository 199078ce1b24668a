"""Raising, catching and cleaning up."""

import numpy as np


class TooLarge(ValueError):
    def __init__(self, value):
        super().__init__(f"{value} is too large")
        self.value = value


class Stop(Exception):
    pass


def _checked(x):
    if x > 9:
        raise TooLarge(x)
    if x < 0:
        raise Stop("negative")
    return 100 // x


def progress_survives(xs):
    done, log = 0, []
    try:
        for x in xs:
            log.append(_checked(x))
            done += 1
    except TooLarge as error:
        return done, log, error.value, str(error)
    except (ArithmeticError, KeyError) as error:
        return done, log, 0, type(error).__name__
    else:
        log.append(-1)
    return done, log, -1, ""


def cleans_up(xs):
    total = 0
    for x in xs:
        try:
            if x == 5:
                continue
            if x == 6:
                break
            if x == 7:
                return -1
            total += _checked(x)
        finally:
            print("after", x, total)
    return total


def translated(table, key):
    try:
        try:
            return table[key]
        except LookupError:
            print("missing")
            raise
    except Exception as error:
        raise RuntimeError(f"no item {key}") from error


class Logged:
    def __init__(self, swallow):
        self.events, self.swallow = [], swallow

    def __enter__(self):
        self.events.append("in")
        return self

    def __exit__(self, kind, error, trace):
        self.events.append("ok" if kind is None else kind.__name__)
        return self.swallow


def managed(x, swallow):
    result = None
    with Logged(swallow) as log:
        result = 1
        result = _checked(x)
    return result, log.events


def quiet_division(x):
    with np.errstate(divide="ignore"):
        y = 1 / x
    return y


def writes_before_the_error(x, n):
    for i in range(n):
        x[i] = i


def none_in_arithmetic(n):
    value = None if n == 0 else n
    return value + 1


def asserted(n):
    assert n % 2 == 0, f"{n} is odd, and {{}} are braces"
    return n // 2


CASES = [
    *[(progress_survives, xs) for xs in ([1, 2], [1, 20, 3], [4, 0], [4, -1])],
    *[(cleans_up, xs) for xs in ([1, 5, 2, 6, 3], [2, 7], [2, 0])],
    (translated, [1, 2], 1),
    (translated, [1, 2], 2),
    *[(managed, x, swallow) for x in (0, 4) for swallow in (False, True)],
    (quiet_division, np.array([0.0, 2.0])),
    (writes_before_the_error, np.zeros(3), 5),
    (none_in_arithmetic, 0),
    (none_in_arithmetic, 1),
    (asserted, 4),
    (asserted, 3),
]
