"""Sparse tensors compute what their dense forms do."""

import numpy as np
import pytest

from msc.sparse import COOTensor, CSRTensor, MapTensor, RowTensor

OPERATIONS = [
    lambda a, b, d: a + b,
    lambda a, b, d: sum([a, -b]),
    lambda a, b, d: d - a,
    lambda a, b, d: a * b,
    lambda a, b, d: d * a,
    lambda a, b, d: np.float64(2) * a / (d[:, :1] + 9),
    lambda a, b, d: abs(a),
    lambda a, b, d: a.T,
    lambda a, b, d: a @ b.T,
    lambda a, b, d: a @ d.T,
    lambda a, b, d: a @ d.sum(0),
    lambda a, b, d: d.T @ a,
    lambda a, b, d: a.sum(0),
    lambda a, b, d: a.sum(-1),
    lambda a, b, d: a.sum(),
    lambda a, b, d: a.diagonal(),
]


def drawn(rng, shape, count):
    indices, values, dense = rng.integers(0, shape, (count, 2)), rng.standard_normal(count), np.zeros(shape)
    for (row, column), value in zip(indices, values):
        dense[row, column] += value
    return COOTensor(indices, values, shape), dense


@pytest.mark.parametrize(("shape", "count"), [((4, 6), 20), ((5, 1), 3), ((3, 3), 0)])
@pytest.mark.parametrize("form", [lambda a: a, COOTensor.to_csr, lambda a: CSRTensor.from_dense(a.to_dense()).to_coo()])
def test_matrices(form, shape, count):
    rng = np.random.default_rng(count)
    (a, dense_a), (b, dense_b), d = drawn(rng, shape, count), drawn(rng, shape, 7), rng.standard_normal(shape)
    for at, operation in enumerate(OPERATIONS):
        got = operation(form(a), b, d)
        got = got.to_dense() if hasattr(got, "to_dense") else got
        np.testing.assert_allclose(got, operation(dense_a, dense_b, d), atol=1e-12, err_msg=f"operation {at}")


def test_rows():
    rows = RowTensor([2, 0, 2], np.array([[1.0, 2], [3, 4], [5, 6]]), (3, 2))
    dense = np.array([[3.0, 4], [0, 0], [6, 8]])
    assert rows.coalesce().indices.tolist() == [0, 2]
    np.testing.assert_array_equal(rows.to_dense(), dense)
    np.testing.assert_array_equal((rows * dense - rows / 2).to_dense(), dense * dense - dense / 2)
    np.testing.assert_array_equal(rows @ dense.T, dense @ dense.T)


@pytest.mark.parametrize("capacity", [None, 40])
def test_a_map_acts_like_a_dict(capacity):
    table, expected, rng = MapTensor(np.int64, np.float64, 2, -1, capacity=capacity), {}, np.random.default_rng(0)
    for _ in range(40):
        keys, values, gone = rng.integers(-20, 20, 4), rng.standard_normal((4, 2)), rng.integers(-20, 20, 3)
        table[keys] = values
        expected.update(zip(keys.tolist(), values.tolist()))
        table.erase(gone)
        expected = {key: row for key, row in expected.items() if key not in gone}
        assert table.get(gone, insert_default_value=False).tolist() == [[-1, -1]] * 3
    assert list(zip(*(part.tolist() for part in table.get_data()))) == list(expected.items())
    assert table[[99]].tolist() == [[-1, -1]]
    assert 99 in table


def test_a_full_map_refuses_and_stays_as_it_was():
    table = MapTensor(capacity=3)
    table[[5]] = 1
    with pytest.raises(OverflowError, match="capacity of 3"):
        table[[5, 6, 7, 8]] = 2
    assert [part.tolist() for part in table.get_data()] == [[5], [[1]]]
    assert table[[8, 9, 5]].tolist() == [[0], [0], [1]]


@pytest.mark.parametrize(
    ("make", "error"),
    [
        (lambda: COOTensor([[0, 2]], [1.0], (2, 2)), IndexError),
        (lambda: COOTensor([[-1, 0]], [1.0], (2, 2)), IndexError),
        (lambda: COOTensor([[0.0, 1.0]], [1.0], (2, 2)), TypeError),
        (lambda: COOTensor([[0, 1]], [1.0, 2.0], (2, 2)), ValueError),
        (lambda: CSRTensor([0, 1, 1], [2], [1.0], (2, 2)), IndexError),
        (lambda: CSRTensor([0, 2, 1], [0], [1.0], (2, 2)), ValueError),
        (lambda: CSRTensor([0, 1], [0], [1.0], (2, 2)), ValueError),
        (lambda: CSRTensor.from_dense(np.eye(2)) @ np.ones(3), ValueError),
        (lambda: RowTensor([3], [[1.0]], (3, 1)), IndexError),
        (lambda: MapTensor(np.int8).get([200]), OverflowError),
    ],
)
def test_refusals(make, error):
    with pytest.raises(error):
        make()
