"""Softmax policies: their scores, and how they show in a notebook."""

import numpy as np
from pytest import approx

import varsim as vs


def test_rows_blocks_and_sums_are_the_same_scores():
    scores = vs.Softmax(np.random.default_rng(0).normal(size=(3, 4))).scores()
    psi = np.einsum("sx,sab->saxb", np.eye(3), np.eye(4) - scores.pi[:, None]).reshape(12, 12)
    assert scores.rows(np.arange(12)) == approx(psi)
    pairs, block = scores.block(3, 6)
    assert pairs == slice(0, 8) and block == approx(psi[:8, 3:6])
    weights = np.arange(12.0)
    assert scores.sum(weights.reshape(3, 4)).ravel() == approx(weights @ psi)
    assert scores.sum_magnitudes(weights.reshape(3, 4)).ravel() == approx(weights @ abs(psi))


def test_a_notebook_shows_probabilities_and_logits():
    page = vs.Softmax([[0, np.log(3)], [0, -np.inf], [-np.inf, -np.inf]])._repr_html_()
    assert "<td>0.25 (0)</td><td>0.75 (1.1)</td>" in page and "<td>1 (0)</td>" in page
    assert "Shown" not in page and "nan" not in page


def test_a_large_policy_is_shown_in_part_and_says_so():
    page = vs.Softmax(np.arange(12.0), np.zeros((5000, 40, 12)))._repr_html_()
    assert "20 of 5,000 states, 10 of 40 actions" in page and "0.025 (0)" in page
    assert "weights 0, 1, 2" in page and len(page) < 10_000
