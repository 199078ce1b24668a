"""Index arithmetic, forms and facts agree with plain evaluation at every point of a small grid."""

import itertools
import operator
from dataclasses import dataclass

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from msc.compiler.ir import forms
from msc.compiler.ir.facts import Facts
from msc.compiler.ir.index import Index
from msc.compiler.ir.types import I64, SIZE
from msc.compiler.ir.values import Value

SEEDED = settings(max_examples=300, derandomize=True, deadline=None, database=None)

M, N, X, Y, K = VALUES = Value(SIZE), Value(SIZE), Value(I64), Value(I64), Value(SIZE)
SPANS = [range(5), range(5), range(-4, 5), range(-3, 4), range(5)]
GRID = dict(zip(VALUES, np.array(list(itertools.product(*SPANS))).T))
EVERYWHERE = np.ones(len(GRID[M]), bool)


@dataclass(frozen=True)
class Term:
    """An index, with the values that it should have and the points at which it has a meaning."""

    index: Index
    numbers: np.ndarray
    defined: np.ndarray

    def __repr__(self):
        return self.index.format(dict(zip(VALUES, "mnxyk")).get)


def quietly(function):
    def meaning(a, b):
        with np.errstate(divide="ignore"):
            return function(a, b)  # NumPy too gives 0 for a zero divisor

    return meaning


MEANINGS = {
    operator.add: operator.add,
    operator.sub: operator.sub,
    operator.mul: operator.mul,
    forms.minimum: np.minimum,
    forms.maximum: np.maximum,
    forms.floordiv: quietly(np.floor_divide),
    forms.mod: quietly(np.remainder),
    forms.wrap: lambda i, n: np.where(i < 0, i + n, i),
}


def leaf(source):
    return Term(Index.of(source), GRID[source] if source in VALUES else EVERYWHERE * source, EVERYWHERE)


def combine(function, a, b):
    return Term(function(a.index, b.index), MEANINGS[function](a.numbers, b.numbers), a.defined & b.defined)


def join(a, b):
    compatible = ((a.numbers == b.numbers) | (a.numbers == 1) | (b.numbers == 1)) & (a.numbers >= 0) & (b.numbers >= 0)
    numbers = np.where(a.numbers == 1, b.numbers, a.numbers)
    return Term(forms.join(a.index, b.index), numbers, a.defined & b.defined & compatible)


def varies(a):
    return Term(forms.varies(a.index), (a.numbers != 1).astype(int), a.defined)


def terms_over(*values, size=5):
    extents = st.sampled_from([M, N, M, N, 3]).map(leaf)
    extents |= st.builds(combine, st.sampled_from([operator.add, operator.sub, forms.minimum]), extents, extents)
    joins = st.builds(join, extents, extents)
    leaves = st.sampled_from([*values, *values, -2, -1, 0, 1, 2, 3]).map(leaf)
    return st.recursive(
        st.sampled_from([leaves] * 6 + [joins, st.builds(varies, extents | joins)]).flatmap(lambda chosen: chosen),
        lambda inner: st.builds(combine, st.sampled_from(list(MEANINGS)), inner, inner),
        max_leaves=size,
    )


TERMS, OUTER_TERMS = terms_over(*VALUES), terms_over(M, N, X, Y, size=3)


def evaluate(index):
    return EVERYWHERE * forms.evaluate(index, GRID.get)


@SEEDED
@given(TERMS, st.integers(0, len(EVERYWHERE) - 1))
def test_an_index_means_what_it_was_made_from(term, point):
    assert (evaluate(term.index) == term.numbers)[term.defined].all()
    assert forms.evaluate(term.index, lambda value: int(GRID[value][point])) == evaluate(term.index)[point]


@SEEDED
@given(TERMS, TERMS, TERMS)
def test_equal_polynomials_have_one_form(first, second, third):
    a, b, c = first.index, second.index, third.index
    assert (a + b) * c == c * b + a * c
    assert hash(a * (b * c)) == hash((c * a) * b)
    assert a - a == 0


@SEEDED
@given(TERMS, TERMS, st.sampled_from(VALUES))
def test_division_splitting_and_strides(term, divisor, value):
    quotient, rest = term.index.divide(divisor.index)
    assert quotient * divisor.index + rest == term.index
    scale, rest = term.index.split(value)
    assert scale * value + rest == term.index
    if (stride := term.index.stride(value)) is not None:
        stepped = forms.evaluate(term.index, (GRID | {value: GRID[value] + 1}).get)
        assert (stepped - evaluate(term.index) == evaluate(stride)).all()


@SEEDED
@given(TERMS, st.sampled_from([X, Y, K]), TERMS)
def test_substitution(term, value, new):
    replaced = forms.substitute(term.index, {value: new.index}.get)
    expected = forms.evaluate(term.index, (GRID | {value: new.numbers}).get)
    assert (evaluate(replaced) == expected)[term.defined & new.defined].all()


RELATIONS = {"assume_le": operator.le, "assume_equal": operator.eq, "assume_different": operator.ne}


def assumptions(terms):
    return st.lists(st.tuples(st.sampled_from(list(RELATIONS)), terms, terms), max_size=3)


def learn(facts, live, lessons):
    """Teaches each lesson that leaves some point, and gives the points that are left."""
    for method, a, b in lessons:
        if (narrowed := live & a.defined & b.defined & RELATIONS[method](a.numbers, b.numbers)).any():
            getattr(facts, method)(a.index, b.index)
            live = narrowed
    return live


def check_answers(facts, live, a, b):
    live = live & a.defined & b.defined
    left, right = a.numbers[live], b.numbers[live]
    for question, relation in ((facts.at_most, operator.le), (facts.less, operator.lt), (facts.equal, operator.eq)):
        answer = question(a.index, b.index)
        assert answer is None or (relation(left, right) == answer).all(), (question.__name__, a, b, answer)
    assert not facts.within(a.index, b.index) or ((left >= 0) & (left < right)).all()
    assert not facts.fits(a.index, (-3, 3)) or (abs(left) <= 3).all()
    low, high = facts.interval(a.index)
    assert all(low <= number <= high for number in set(left.tolist())), (a, low, high)
    assert (evaluate(facts.simplify(a.index))[live] == left).all(), (a, facts.simplify(a.index))


@SEEDED
@given(assumptions(OUTER_TERMS), OUTER_TERMS, st.booleans(), assumptions(terms_over(*VALUES, size=3)), TERMS, TERMS)
def test_every_answer_is_true(outer_lessons, count, parallel, inner_lessons, a, b):
    """Inside and outside a loop `k in range(count)`. The lessons' own terms make the likeliest questions."""
    outer = Facts()
    outside = learn(outer, EVERYWHERE, outer_lessons)
    inner = outer.child(K if parallel else None)
    in_loop = outside & count.defined & (GRID[K] < count.numbers)
    if in_loop.any():
        inner.assume_index(K, outer.simplify(count.index))
        inside = learn(inner, in_loop, inner_lessons)
        taught = [term for _, *terms in outer_lessons + inner_lessons for term in terms]
        for left, right in itertools.pairwise([a, b, *taught, leaf(K), count, a]):
            check_answers(inner, inside, left, right)
    check_answers(outer, outside, a, b)


def test_the_proofs_that_remove_bounds_checks():
    facts, m, n, k = Facts(), Index.of(M), Index.of(N), Index.of(K)
    facts.assume_index(X, m)
    facts.assume_index(K, n)
    assert facts.within(X * n + k, m * n)
    assert facts.within(n - 1 - k, n)
    assert facts.within(forms.floordiv(k, 2), n)
    assert facts.simplify(forms.floordiv(X * n + k, n)) == Index.of(X)
    assert facts.simplify(forms.wrap(k - n, n)) == k
    assert facts.equal(2 * k, 2 * n + 1) is False
    assert facts.less(k, m) is None
