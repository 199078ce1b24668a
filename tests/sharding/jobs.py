"""What the tests have each process do with a loaded model."""

import os
import signal

import numpy as np

X = np.arange(21.0).reshape(7, 3) / 10
BATCH = np.sin(np.arange(40.0)).reshape(5, 8)


def calls(model, rank, *given):
    return [getattr(model, name)(*arguments) for name, *arguments in given]


def resume(model, rank, checkpoint, saved):
    model.__msc__.load_parameters(checkpoint)
    loss = model.step(BATCH)
    model.__msc__.save_parameters(saved)
    return loss, model.__msc__.parameters["net.up"]


def host(model, rank):
    model.__msc__.connect(ask=lambda total: np.array([total, os.getpid()]))
    return model.talk(X), os.getpid(), model.pullback(X)[1](np.ones(3)), model.centred(np.array_split(X, 2)[rank], 0)


def _fault(call, *arguments):
    try:
        call(*arguments)
    except Exception as error:
        return f"{type(error).__name__}: {error}"


def faults(model, rank):
    part = np.array_split(X, 2)[rank]
    return {
        "raises": _fault(model.centred, part, rank),
        "branches": _fault(model.centred, part, 2 * rank),
        "arguments": _fault(model.pullback, X + rank),
        "parts": _fault(model.centred, X[: 1 + 5 * rank], 0),
        "afterwards": _fault(model.centred, part, 0),
        "exits": None if rank else _fault(model.pullback, X),
    }


def dies(model, rank):
    if rank:
        os.kill(os.getpid(), signal.SIGKILL)
    model.pullback(X)
