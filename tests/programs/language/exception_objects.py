"""What a handler learns of an exception beyond its class and message."""

import sys


class AppError(Exception):
    pass


class Coded(AppError):
    def __init__(self, code):
        super().__init__(f"code {code}")
        self.code = code


def through_a_base(n):
    try:
        raise Coded(n) if n else AppError("plain", n)
    except AppError as error:
        return error.code if isinstance(error, Coded) else len(error.args)


def with_a_cause(n):
    try:
        try:
            return 6 // n, "", ""
        except ZeroDivisionError as inner:
            raise AppError("bad", n) from inner
    except Exception as error:
        return error.args[1], repr(error), repr(error.__cause__)


def kept_in_a_list(n):
    errors = []
    for i in range(n):
        try:
            [{1: 2}[i]][i]
        except (KeyError, IndexError) as error:
            errors.append(error)
    return [type(error) is KeyError for error in errors], errors[0].args[0] == 0, errors[0] is errors[-1]


def chosen_class(n):
    try:
        return [1, 2][n]
    except KeyError if n > 5 else IndexError:
        return -1


def exit_status(n):
    try:
        sys.exit(n)
    except SystemExit as leaving:
        return leaving.code


class Noisy(Exception):
    def __init__(self):
        self.steps = []

    def __str__(self):
        print("asked")
        return f"after {self.steps[-1]}"


def text_when_asked(n):
    try:
        try:
            raise Noisy
        except Noisy as error:
            error.steps.append(n)
            raise
    except Exception as error:
        return str(error) if n else ""


def reworded(n):
    seen = [n]
    try:
        try:
            raise AppError("plain") if n else LookupError(seen)
        except AppError as error:
            error.args = (f"in step {n}: {error}",)
            raise
    except Exception as error:
        seen.append(1)
        return str(error)


CASES = [
    *[(function, n) for function in (text_when_asked, reworded) for n in (0, 3)],
    *[(through_a_base, n) for n in (0, 3)],
    *[(with_a_cause, n) for n in (0, 3)],
    (kept_in_a_list, 3),
    *[(chosen_class, n) for n in (1, 3, 9)],
    (exit_status, 3),
]
