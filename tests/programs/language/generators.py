"""Generators that are resumed, stored, zipped, recursive, sent to, or that yield under a handler."""

import contextlib
import itertools


def squares(n):
    for i in range(n):
        if i % 3 == 2:
            continue
        yield i * i
    yield -1


def resumed(n):
    g = squares(n)
    first = next(g)
    for item in g:
        if item > 5:
            break
    return first, list(g), next(g, None)


def fibonacci():
    a, b = 0, 1
    while True:
        yield a
        a, b = b, a + b


def zipped(n):
    numbers = fibonacci()
    pairs = list(zip(squares(n), numbers))
    return pairs, list(zip(range(2), numbers)), list(itertools.islice(numbers, 2)), next(numbers)


def round_robin(n):
    tasks, seen = [squares(i) for i in range(n)], []
    while tasks:
        task = tasks.pop(0)
        try:
            seen.append(next(task))
        except StopIteration:
            continue
        tasks.append(task)
    return seen


class Node:
    def __init__(self, key):
        self.key, self.left, self.right = key, None, None

    def __iter__(self):
        if self.left:
            yield from self.left
        yield self.key
        if self.right is not None:
            yield from self.right


def insert(node, key):
    if node is None:
        return Node(key)
    if key < node.key:
        node.left = insert(node.left, key)
    else:
        node.right = insert(node.right, key)
    return node


def tree_walk(keys):
    root = None
    for key in keys:
        root = insert(root, key)
    return list(root)


def orders(items):
    if not items:
        yield []
    for at in range(len(items)):
        for rest in orders(items[:at] + items[at + 1 :]):
            yield [items[at], *rest]


def all_orders(items):
    return list(orders(items))


def averager():
    total, count, mean = 0.0, 0, None
    while True:
        value = yield mean
        total += value
        count += 1
        mean = total / count


def sent_to(values):
    g = averager()
    next(g)
    return [g.send(value) for value in values]


def quotients(values):
    for value in values:
        try:
            yield 12 // value
        except ZeroDivisionError:
            yield -1
        else:
            yield 0


def under_a_handler(values):
    return list(quotients(values))


def logged(n, log):
    try:
        yield from range(n)
    finally:
        log.append(-1)


def cleaned_up(n):
    log = []
    for item in logged(n, log):
        if item == 2:
            break
        log.append(item)
    log.append(9)
    return log


@contextlib.contextmanager
def section(log, mark):
    log.append(mark)
    try:
        yield mark + 1
    except ZeroDivisionError:
        log.append(-2)
    finally:
        log.append(-mark)


def managed(n):
    log = []
    with section(log, 10) as inner:
        log.append([inner, 1][n] // n)
    return log


def iterators_of_builtins(words):
    numbered, keys = enumerate(words), iter({word: 1 for word in words})
    lengths = map(len, words)
    return next(numbered), list(numbered), next(keys), list(keys), list(zip(lengths, lengths))


def doubled_at_the_end(n):
    yield 1
    return 2 * n


def delegating(n):
    result = yield from doubled_at_the_end(n)
    yield result


def endings(n):
    source, pairs = doubled_at_the_end(n), zip(range(n), range(1, n))
    seen = [*delegating(n), next(source), len(list(pairs)), len(list(pairs))]
    try:
        next(source)
    except StopIteration as end:
        seen.append(int(str(end)))
    try:
        seen.extend(next(source) for _ in range(n))
    except RuntimeError:
        seen.append(-1)
    return seen


def leaves_of(nest):
    for item in nest:
        if isinstance(item, list):
            yield from leaves_of(item)
        else:
            yield item


def flattened_table(n):
    return list(leaves_of([[i * j for i in range(n)] for j in range(n)]))


CASES = [
    (flattened_table, 3),
    (endings, 3),
    (resumed, 8),
    (resumed, 0),
    (zipped, 4),
    (round_robin, 4),
    (tree_walk, [5, 2, 8, 1, 3, 9]),
    (all_orders, [1, 2, 3]),
    (sent_to, [1.0, 2.0, 6.0]),
    (under_a_handler, [3, 0, 4]),
    *[(cleaned_up, n) for n in (1, 5)],
    *[(managed, n) for n in (0, 1, 2)],
    (iterators_of_builtins, ["a", "bb", "a"]),
]
