"""Parameters and Cells in plain Python: names, sharing, copies and what they refuse."""

import copy
import pickle

import ml_dtypes
import numpy as np
import pytest

from msc import Parameter, ParameterTuple, nn
from msc.sparse import RowTensor


class Net(nn.Cell):
    def __init__(self):
        super().__init__()
        self.embed = nn.Embedding(5, 3)
        self.blocks = nn.CellList([nn.SequentialCell({"norm": nn.BatchNorm1d(3), "drop": nn.Dropout()})])
        self.head = nn.Dense(3, 5)
        self.head.weight = self.embed.embedding_table
        self.extras = [Parameter(np.zeros(2)), Parameter(np.ones(2), name="gain")]


def test_parameters_are_named_by_path_and_listed_once():
    net = Net()
    trainable = ["embed.embedding_table", "blocks.0.norm.gamma", "blocks.0.norm.beta", "head.bias", "extras.0", "gain"]
    assert [name for name, parameter in net.parameters_and_names() if parameter.requires_grad] == trainable
    assert [parameter.name for parameter in net.trainable_params()] == trainable
    assert len(net.untrainable_params()) == 3
    assert net.cells() == [net.embed, net.blocks, net.head]


def test_an_optimizer_leaves_the_names_alone():
    net = Net()
    optimizer = nn.Adam(net.trainable_params())
    assert net.head.bias.name == "head.bias"
    assert optimizer.moment1[3].name == "moment1.head.bias"


def test_two_parameters_of_one_name_are_refused():
    cell = nn.Cell()
    cell.a, cell.b = Parameter(0.0, name="w"), Parameter(1.0, name="w")
    with pytest.raises(ValueError, match="named `w`: `a` and `b`"):
        cell.trainable_params()


def test_set_train_reaches_every_cell():
    net = Net().set_train()
    assert all(cell.training for _, cell in net.cells_and_names())
    assert not net.set_train(False).blocks[0][1].training


def test_what_comes_from_a_parameter_is_a_plain_array():
    p = Parameter(np.eye(2))
    derived = [p + p, p @ p, p.T, p[0], p.copy(), p.astype(int), np.dot(p, p), np.roll(p, 1), np.zeros_like(p), *p]
    assert {type(array) for array in derived} == {np.ndarray}
    assert type(p.sum()) is type(np.sum(p)) is type(Parameter(1.0) * 2) is np.float64
    same = p
    p -= 1
    assert p is same


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda net: pickle.loads(pickle.dumps(net))])
def test_a_copy_keeps_names_and_ties_but_not_memory(duplicate):
    net = Net()
    twin = duplicate(net)
    assert twin.head.weight is twin.embed.embedding_table
    for own, other in zip(net.get_parameters(), twin.get_parameters(), strict=True):
        assert (own.name, own.requires_grad) == (other.name, other.requires_grad)
        assert np.array_equal(own, other)
        assert not np.shares_memory(own, other)


def test_a_refused_update_changes_nothing():
    first, second = Parameter(np.ones(2), "first"), Parameter(np.ones(3), "second")
    optimizer = nn.SGD([first, second])
    with pytest.raises(ValueError, match=r"first must have shape \(2,\), not \(1,\)"):
        first.set_data(np.zeros(1))
    with pytest.raises(ValueError, match=r"gradient of second must have shape \(3,\)"):
        optimizer((np.ones(2), np.ones(2)))
    with pytest.raises(ValueError, match="2 parameters, but got 1"):
        optimizer((np.ones(2),))
    assert (first.tolist(), int(optimizer.global_step)) == ([1, 1], 0)


@pytest.mark.parametrize("make", [nn.SGD, nn.Adam, lambda ps: nn.SGD(ps, momentum=0.9, weight_decay=0.1)])
def test_rows_take_the_step_of_their_dense_gradient(make):
    tables = [Parameter(np.ones((4, 2))) for _ in range(2)]
    by_rows, densely = (make([table]) for table in tables)
    for rows in ([3, 0, 3], [1, 1, 0]):
        gradient = RowTensor(rows, np.arange(6.0).reshape(3, 2), (4, 2))
        by_rows([gradient])
        densely([gradient.to_dense()])
    np.testing.assert_allclose(*tables)


def test_dropout_keeps_the_mean_and_draws_anew():
    dropout, x = nn.Dropout(p=0.25), np.ones((200, 200), np.float32)
    assert dropout(x) is x
    first, second = dropout.set_train()(x), dropout(x)
    assert first.dtype == np.float32
    assert abs(first.mean() - 1) < 0.02
    assert abs(np.mean((first == 0) & (second == 0)) - 0.25**2) < 0.01


def test_half_precision_sums_in_single():
    dense = nn.Dense(4096, 1, "ones", has_bias=False).to_float(np.float16)
    y = dense(np.ones(4096, np.float32))
    assert (y.dtype, y[0], dense.weight.dtype) == (np.float16, 4096, np.float32)


def test_the_loss_scale_follows_overflows():
    scaler, scales = nn.DynamicLossScaler(8, 2, 2), []
    for finite in (True, True, True, False, True, True):
        scaler.adjust(finite)
        scales.append(float(scaler.scale_value))
    assert scales == [8, 16, 16, 8, 8, 16]


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda: Parameter(["a"]), TypeError, "holds numbers"),
        (lambda: ParameterTuple([np.ones(2)]), TypeError, "holds Parameters"),
        (lambda: nn.CellList([np.tanh]), TypeError, "holds Cells"),
        (lambda: nn.Dense(2, 3, np.ones((2, 3))), ValueError, r"shape \(3, 2\)"),
        (lambda: nn.Dense(2, 3, "glorot"), ValueError, "unknown initializer"),
        (lambda: nn.Conv2d(3, 4, 3, group=2), ValueError, "group must divide"),
        (lambda: nn.Conv2d(3, 4, 3, padding=1), ValueError, "pad_mode='pad'"),
        (lambda: nn.SGD([]), ValueError, "at least one parameter"),
        (lambda: nn.SGD([Parameter(0.0)], -1), ValueError, "learning rate"),
        (lambda: nn.CrossEntropyLoss()(np.ones((1, 2)), np.array([2])), IndexError, "below 2"),
    ],
)
def test_refusals(make, error, message):
    with pytest.raises(error, match=message):
        make()


def test_bfloat16_rounds_as_ml_dtypes_does():
    x = np.float32([1.00390625, 1.01171875, -3.1415927, 1e-40, np.inf, np.nan, 65504.5])
    rounded = nn.Identity().to_float(ml_dtypes.bfloat16)(x)
    np.testing.assert_array_equal(rounded, x.astype(ml_dtypes.bfloat16).astype(np.float32), strict=True)
