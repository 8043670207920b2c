import pytest

from varsim import closed_forms


def test_grpo_weights_are_the_published_ones():
    weights = [closed_forms.grpo_weight(G, 0.5) for G in (2, 4, 8, 16)]
    assert weights == pytest.approx([0.707107, 1.399519, 1.735807, 1.872706], abs=1e-6)


def test_the_largest_grpo_group_divides_by_the_true_standard_deviation():
    assert closed_forms.grpo_weight(1024, 0.2) == pytest.approx(1 / 0.4, rel=0.002)
