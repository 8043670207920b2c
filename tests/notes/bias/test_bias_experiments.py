import numpy as np
import pytest

import varsim as vs


def test_each_shortcut_adds_bias():
    bias = vs.experiments.bias_ledger(rng=0, quick=True).bias.exact
    assert bias[:2] == pytest.approx(0, abs=1e-9)
    assert (np.diff(bias[1:]) > 0.05).all()
