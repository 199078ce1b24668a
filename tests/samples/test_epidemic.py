"""SciPy recovers an epidemic's rates from a built gradient."""

from pathlib import Path

import numpy as np

import msc
from msc.importing import import_model

SAMPLE = Path(__file__).parents[2] / "samples" / "epidemic.py"


def test_the_fit_finds_the_rates_that_made_the_data(tmp_path):
    model, built = import_model(SAMPLE), msc.load(msc.build(SAMPLE, tmp_path / "epidemic"))
    truth = [0.45, 0.15, 0.001]
    np.testing.assert_allclose(
        model.fit(built.misfit_and_gradient, model.infected(np.log(truth), 60)), truth, rtol=1e-3
    )
