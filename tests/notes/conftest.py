"""One quick run feeds every test of the figures, the tables and the report."""

import re

import matplotlib
import pytest

from varsim.experiments import Lab

matplotlib.use("agg")

# English that the notes themselves leave untranslated, names, and words of formulas.
TERMS = """actor critic logit logits softmax token V-trace CartPole Adam Sutton Barto Fisher
Williams Greensmith point-mass
results json JavaScript Tab log exp max min mean std Var Cov ddof eps"""


@pytest.fixture(scope="session")
def lab():
    return Lab(quick=True)


@pytest.fixture(scope="session")
def untranslated():
    """Gives the English words that are left in Chinese wording."""

    def words(text):
        text = re.sub("即讲义中的 [a-z-]+", "", text)  # a gloss
        outside = re.sub(r"\$[^$]*\$|varsim [a-z]+|--[a-z]+", " ", text)
        found = re.findall(r"[A-Za-z][A-Za-z-]*[a-z]{2}", outside)
        return {word for word in found if word.lower() not in TERMS.lower().split()}

    return words
