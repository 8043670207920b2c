import json
import re
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import varsim as vs
from varsim.comparison import read_policy

EXAMPLES = Path(__file__).parents[2] / "docs/examples"
COMMUTE = vs.MDP.from_csv(EXAMPLES / "commute.csv", horizon=50)
CSV = (EXAMPLES / "commute-policy.csv").read_text("utf-8")
TABLE = [[0.8, 0.2, 0], [0, 0.1, 0.9], [0, 1, 0], [0, 1, 0], [0, 0, 0]]
JSON = json.dumps({"probabilities": TABLE})
LOGS = re.sub(r"0\.\d", lambda p: str(np.log(float(p[0]))), CSV)
LOGITS = np.log([[8, 2, 1], [1, 1, 9], [1, 1, 1], [1, 1, 1], [1, 1, 1]])


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("policies")

    def read(suffix, content):
        (path := folder / f"policy.{suffix}").write_text(content, "utf-8")
        return read_policy(path, COMMUTE).probabilities(COMMUTE.available)[:4]

    return read


@pytest.mark.parametrize(
    ("suffix", "content"),
    [
        ("csv", CSV),
        ("csv", CSV.replace(",", ";").replace(".", ",").replace("probability", "Probabilities")),
        ("csv", LOGS.replace("probability", "logits")),
        ("json", JSON),
        ("JSON", json.dumps({"Logits": LOGITS.tolist(), "note": "mine"})),
    ],
)  # fmt: skip
def test_every_spelling_gives_the_same_policy(read, suffix, content):
    np.testing.assert_allclose(read(suffix, content), TABLE[:4])


def test_a_state_that_is_never_reached_may_be_left_out(read):
    assert read("csv", "state,action,probability\nhome,walk,1")[0].tolist() == [0, 1, 0]


@pytest.mark.parametrize(
    ("suffix", "content", "message"),
    [
        ("csv", CSV.replace("probability", "value"), "probability or a column logit"),
        ("csv", CSV.replace("home,bus", "hom,bus"), "no state 'hom'. Did you mean 'home'?"),
        ("csv", CSV.replace("home,bus", "home,train"), "not available"),
        ("csv", CSV.replace("0.8", "0.7"), "line 2 (state 'home', action 'bus'): probability sums"),
        ("csv", CSV + "home,bus,0\n", "line 6 (state 'home', action 'bus'): an earlier row"),
        ("csv", "state,action,probability\nhome,bus,1", "no action for state 'station'"),
        ("csv", "state,action,logit\nhome,walk,1", "no logit for state 'home', action 'bus'"),
        ("json", json.dumps(TABLE), '{"logits"'),
        ("json", '{"logits": [[0, 0]]}', "logits has shape (1, 2)"),
        ("json", JSON.replace("0.8, 0.2, 0", "0.8, 0, 0.2"), "probabilities[0, 2] is 0.2"),
        ("json", JSON.replace("0.8", "NaN"), "probabilities[0, 0] is nan"),
        ("json", JSON[:-1], "line 1"),
    ],
)  # fmt: skip
def test_an_error_names_the_cause(read, suffix, content, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        read(suffix, content)


PIECES = st.sampled_from(
    [*',;"\n.-[]{}:01', "null", "1e999", "9" * 400, "-inf", "logit", "home", ""]
)


@settings(max_examples=300)
@given(
    st.sampled_from([("csv", CSV), ("json", JSON)]), st.integers(0, 100), st.integers(0, 12), PIECES
)
def test_a_damaged_file_is_read_or_refused_by_name(read, file, place, dropped, added):
    suffix, content = file
    try:
        pi = read(suffix, content[:place] + added + content[place + dropped :])
    except ValueError as error:
        assert f"policy.{suffix}" in str(error)
    else:
        assert pi.sum(1) == pytest.approx(1)
