"""Generators that are sent to, thrown into, delegated to and closed."""


def adding():
    total = 0
    while (item := (yield total)) is not None:
        total += item
    return total


def doubling():
    yield 2 * (yield from adding())


def sent_through(n):
    outer = doubling()
    next(outer)
    return [outer.send(i) for i in range(n)], next(outer)


def in_expressions(n):
    log = []

    def noted(value):
        log.append(value)
        return value

    def body():
        sums = [0]
        while True:
            sums[0] += noted(1) - (yield sums[0]) * noted(2)

    running = body()
    next(running)
    return [running.send(i) for i in range(n)], log


def thrown_through(n):
    log = []

    def inner():
        try:
            yield 1
        except ValueError:
            yield n
        finally:
            log.append(1)

    def outer():
        try:
            yield from inner()
        finally:
            log.append(2)

    running = outer()
    next(running)
    answer = running.throw(ValueError("x"))
    running.close()
    return answer, log


def returned_value(n):
    running = adding()
    next(running)
    running.send(n)
    try:
        next(running)
    except StopIteration as end:
        return end.value


def stopped_under_a_handler(n):
    def first(items):
        try:
            yield next(items)
        except KeyError:
            pass

    return list(first(iter(range(n))))


def resumes_itself(n):
    def body():
        yield n + next(box[0])

    box = []
    box.append(body())
    return next(box[0])


class Announced:
    def __iter__(self):
        print("iter")
        return iter([1, 2])


def first_iterable_starts_at_once(n):
    table = {1: 2}
    shifted, keys = (item + 1 for item in Announced()), (key for key in table)
    print("made")
    table[n] = 0
    return list(shifted), list(keys)


class Counting:
    def __iter__(self):
        self.at = 0
        return self

    def __next__(self):
        self.at += 1
        if self.at > 3:
            raise StopIteration
        return self.at


class Rest:
    def __init__(self, skipped):
        self.items = iter(Counting())
        for _ in range(skipped):
            next(self.items)

    def __iter__(self):
        return self.items


def iterators_start_once(n):
    return list(Rest(n)), next(Rest(n).items, None)


def unpacking_stops(n):
    def noisy():
        for i in range(n):
            print(i)
            yield i

    a, b = noisy()
    return a + b


CASES = [
    *[(unpacking_stops, n) for n in (1, 2, 9)],
    *[(iterators_start_once, n) for n in (1, 3)],
    (sent_through, 4),
    (in_expressions, 3),
    (thrown_through, 3),
    (returned_value, 5),
    *[(stopped_under_a_handler, n) for n in (0, 1)],
    (resumes_itself, 1),
    *[(first_iterable_starts_at_once, n) for n in (1, 2)],
]
