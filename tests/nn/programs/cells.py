"""Parameters and Cells, as state that calls share."""

import numpy as np

from msc import Parameter, nn
from msc.sparse import RowTensor

rng = np.random.default_rng(0)
X = rng.standard_normal((5, 4)).astype(np.float32)
IMAGES = rng.standard_normal((3, 2, 6, 5)).astype(np.float32)
w, bias, gain = Parameter(np.arange(6.0).reshape(2, 3)), Parameter(np.ones(3), name="b"), Parameter(2.0)


def as_arrays(x):
    kinds = [isinstance(value, Parameter) for value in (w, w.T, w + 1, w[0], w.reshape(-1), np.transpose(w))]
    return x @ w + bias * bias + gain, w.T.sum(), bias.name, w.requires_grad, kinds, list(w), float(gain), w


def shown():
    print(w, repr(bias), gain, len(w))


def overwrite(x):
    global bias
    w.set_data(x)
    bias -= 1
    w[0, 1] = gain
    return w.value() * bias


class Tied(nn.Cell):
    def __init__(self):
        super().__init__()
        self.first = nn.Dense(4, 4, activation="relu")
        self.again = self.first
        self.head = nn.Dense(4, 4, has_bias=False)
        self.head.weight = self.first.weight
        self.scale = Parameter(np.ones(4, np.float32))
        self.calls = 0

    def construct(self, x, offset=0.0):
        self.calls += 1
        return self.head(self.again(self.first(x))) * self.scale + offset


tied = Tied()
decay = nn.SGD(tied.trainable_params(), learning_rate=0.25, momentum=0.5)


def run_tied(x):
    return tied(x, offset=1.0), tied.calls


def shrink():
    decay([parameter * 1 for parameter in tied.trainable_params()])
    tied.scale = tied.scale * 3
    tied.scale += 1
    return {name: parameter.sum() for name, parameter in tied.parameters_and_names()}


def wrong_gradients(x):
    decay((x, x[0], x[0]))


experts = nn.CellList([nn.Dense(4, 2), nn.SequentialCell(nn.Dense(4, 3), nn.Tanh(), nn.Dense(3, 2)), nn.Dense(4, 2)])
deep = nn.SequentialCell([layer for _ in range(5) for layer in (nn.Dense(4, 4), nn.LeakyReLU())])


class Router(nn.Cell):
    def __init__(self):
        self.many = nn.CellList([nn.Dense(4, 2) for _ in range(12)])

    def construct(self, x, which):
        return experts[which](x) + self.many[3 * which](x)


router = Router()


def chosen(x, which):
    return router(x, which)


def all_experts(x):
    return sum(expert(x) * at for at, expert in enumerate(experts)), len(experts), nn.Sigmoid()(deep(x))


net = nn.SequentialCell(
    nn.Conv2d(2, 4, 3, has_bias=True),
    nn.BatchNorm2d(4),
    nn.ReLU(),
    nn.MaxPool2d(2, 2),
    nn.Flatten(),
    nn.Dropout(p=0.4),
    nn.Dense(24, 3),
)


def classify(images, training):
    net.set_train(training)
    return net(images), net[1].moving_mean, len(net.trainable_params())


half = nn.SequentialCell(nn.Dense(4, 3), nn.LayerNorm(3)).to_float(np.float16)


def in_half(x):
    return half(x)


table = nn.Embedding(6, 2)
lazy = nn.Adam(table.trainable_params(), 0.1, use_lazy=True)
scaler = nn.DynamicLossScaler(8, scale_window=2)


def sparse_step(ids, rows):
    gradients = scaler.unscale([RowTensor(ids, rows, (6, 2))])
    finite = nn.all_finite(gradients)
    if finite:
        lazy(nn.clip_by_global_norm(gradients, 0.1))
    scaler.adjust(finite)
    return table(np.arange(6)), float(scaler.scale_value)


teacher = nn.TrainOneStepCell(nn.WithLossCell(experts[0], nn.MSELoss()), nn.SGD(experts[0].trainable_params(), 0.5))


def train(x):
    return teacher(x, x[:, :2]), experts[0].bias


def train_expected(x):
    error = experts[0](x) - x[:, :2]
    teacher.optimizer((2 * error.T @ x / error.size, 2 * error.sum(0) / error.size))
    return np.mean(error**2), experts[0].bias


def rows_of(ids):
    return table.row_gradient(ids, table(ids)).to_dense()


def look_up(ids):
    return table(ids)


def through_a_list(x):
    """The list holds arrays of two ranks."""
    layer = experts[0]
    kept = [np.zeros_like(p) for p in layer.trainable_params()]
    for row in x:
        kept = [total + p.data * row[0] for total, p in zip(kept, layer.trainable_params())]
    for p, total in zip(layer.trainable_params(), kept):
        p.set_data(total)
    layer.bias.data -= 1
    layer.weight.data = layer.weight * 2
    return layer(x)


def decay_by_name(rate):
    """There are too many for the loops to be unrolled."""
    for p in deep.trainable_params():
        if isinstance(p, Parameter) and "bias" not in p.name:
            p.data = p * rate
    return deep[8].weight, deep[8].bias


CASES = [
    (as_arrays, np.ones((4, 2))),
    (shown,),
    (overwrite, np.full((2, 3), 5.0)),
    (overwrite, np.ones((1, 3))),
    (as_arrays, np.ones((4, 2))),
    (run_tied, X),
    (shrink,),
    (wrong_gradients, X),
    (shrink,),
    (run_tied, X),
    *((chosen, X, which) for which in (0, 1, -1, 3)),
    (all_experts, X),
    *((classify, IMAGES, training) for training in (False, True, True, False)),
    (classify, IMAGES[:, :1], True),
    (in_half, X),
    (train, X),
    (train, X),
    (rows_of, np.array([[1, 4], [4, 0]])),
    *((sparse_step, np.array([4, 1, 4]), X[:3, :2] * factor) for factor in (1, np.float32(np.inf), -2, 3)),
    *((look_up, np.array(ids)) for ids in ([0, 5], [6], [-1])),
    (through_a_list, X),
    (decay_by_name, 0.5),
]
