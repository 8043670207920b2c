import varsim as vs


def test_a_larger_batch_wants_a_larger_lambda():
    best = [
        vs.experiments.gae(batch=B, lams=(1,), rng=0, quick=True).best_lam for B in (1, 16, 999)
    ]
    assert best[0] < best[1] < best[2]
