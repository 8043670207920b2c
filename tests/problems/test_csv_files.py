import csv
import re
import unicodedata
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import varsim as vs
from varsim.problems import csv_table

CLEAN = (Path(__file__).parents[2] / "docs/examples/commute.csv").read_text("utf-8")
HEADER = "state,action,next_state,probability,reward\n"


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("files") / "problem.csv"


@pytest.fixture(scope="module")
def read(path):
    def read(content, **options):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return vs.MDP.from_csv(path, **{"horizon": 50} | options)

    return read


def assert_same(mdp, other):
    assert (mdp.state_names, mdp.action_names) == (other.state_names, other.action_names)
    for ours, theirs in zip(
        (mdp.start, mdp.available, *mdp.outcomes),
        (other.start, other.available, *other.outcomes),
        strict=True,
    ):
        np.testing.assert_allclose(ours, theirs, rtol=1e-14)


def J(mdp):
    return vs.values(mdp, vs.Softmax(np.zeros(mdp.shape))).J


def each_row(change):
    return "".join(",".join(change(line.split(","))) + "\n" for line in CLEAN.splitlines())


def test_the_example_reads_as_written(read):
    mdp = read(CLEAN, horizon=None)
    assert mdp.state_names == ("home", "station", "park", "café", "office")
    assert mdp.action_names == ("bus", "walk", "train")
    assert mdp.available.tolist() == [[1, 1, 0], [0, 1, 1], [0, 1, 0], [0, 1, 0], [0, 0, 0]]
    park = 0.6 * 5 + 0.4 * (0.5 + 3)
    station = (0.9 * 8 - 0.1 * 4 + park - 1) / 2
    assert J(mdp) == pytest.approx((0.75 * (station - 2.5) - 0.25 + park - 1.5) / 2 / (1 - 0.125))
    assert J(read(CLEAN, start="park")) == J(read(CLEAN, start=2)) == pytest.approx(park)


SAVED = {
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": each_row(lambda row: (f'"{c.replace(".", ",")}"' for c in row)),
    "tabs": CLEAN.replace(",", "\t"),
    "columns in any order": each_row(reversed),
    "a BOM": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "worded titles": CLEAN.replace("state,action,next_state", "State, Action ,Next State"),
    "capitals": CLEAN.replace("true", "TRUE").replace("false", "FALSE"),
    "short rows": CLEAN.replace(",false", ""),
    "empty rows": CLEAN.replace("\n", "\n\n,,,,,\n  \n"),
    "a title": 'My 5" commute, by state,,\n\n' + CLEAN,
    "other columns": each_row(lambda row: ["", *row, "status", ""]),
    "other spellings": CLEAN.replace("0.75", "75%").replace("0.25", "1/4").replace("-", "−"),
    "accents apart": CLEAN.replace("café", unicodedata.normalize("NFD", "café"), 1),
    "comments": f"```csv\n{CLEAN}# the end\n```\n",
}


@pytest.mark.parametrize("way", SAVED)
def test_a_file_as_spreadsheets_save_it_gives_the_clean_result(read, way):
    assert_same(read(SAVED[way]), read(CLEAN))


@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        *((name, "cp1252") for name in ("Küche", "école", "São Paulo", "Größe", "año")),
        *((name, "utf-8") for name in ("家", "Küche", "дом", "😀", "é", "±°")),
    ],
)
def test_names_survive_their_encoding(read, name, encoding):
    assert read(CLEAN.replace("café", name).encode(encoding)).state_names[3] == name


@pytest.mark.parametrize("encoding", ["gbk", "utf-8", "utf-16"])
def test_a_chinese_file(read, encoding):
    names = {"home": "家", "station": "车站", "park": "公园", "café": "咖啡馆", "office": "办公室"}
    content = re.sub("|".join(names), lambda word: names[word[0]], CLEAN)
    mdp = read(content.encode(encoding))
    assert_same(mdp, read(CLEAN).replace(state_names=list(names.values())))


def test_another_encoding_can_be_named(read):
    content = CLEAN.replace("café", "кафе").encode("cp1251")
    assert read(content, encoding="cp1251").state_names[3] == "кафе"
    for wrong in ("utf-8", "unheard-of"):
        with pytest.raises(ValueError, match=f"encoding='{wrong}'"):
            read(content, encoding=wrong)


@pytest.mark.parametrize("third", ["0.333", "0.3333", "33.3%", "1/3", "0.33333334"])
def test_typed_thirds_are_thirds(read, third):
    mdp = read(HEADER + "".join(f"s,a,s,{third},{reward}\n" for reward in (0, 3, 6)))
    assert J(mdp) == pytest.approx(150, rel=1e-14)


@pytest.mark.parametrize(
    ("separator", "numbers", "reward"),
    [
        (",", "1|1.250", 1.25),
        (";", "1,0|1,250", 1.25),
        (";", "1.0|1.250", 1.25),
        (";", "1|0,250", 0.25),
        (";", "1|1,250", None),
        (";", "1|1.250", None),
        (";", "1,0|1.250", None),
        (",", '1.0|"1,250"', None),
    ],
)
def test_a_mark_that_may_group_thousands_is_never_guessed(read, separator, numbers, reward):
    content = f"{HEADER.replace(',', '|')}s|a|s|{numbers}".replace("|", separator)
    if reward is None:
        with pytest.raises(ValueError, match=r"line 2.*thousands or decimals"):
            read(content)
    else:
        assert read(content).outcomes.reward == reward


def test_numbers_from_0_are_indices_and_others_are_names(read):
    mdp = read(HEADER + "2,1,0.0,1,5\n0,0,2,1,0\n")
    assert (mdp.shape, mdp.state_names, mdp.start.argmax()) == ((3, 2), None, 2)
    from_one = HEADER + "10,1,1,1,5\n1,2,2,1,0\n2,1,10,1,0\n"
    mdp = read(from_one, start=1)
    assert (mdp.state_names, mdp.action_names) == (("1", "2", "10"), ("1", "2"))
    assert mdp.start.argmax() == 0
    with pytest.raises(ValueError, match="start is 0, which is no state"):
        read(from_one, start=0)
    assert read(HEADER + "01,a,1,1,0\n1,a,01,1,0\n").state_names == ("01", "1")


def test_the_optional_columns(read):
    header = HEADER.strip() + ",reward_std,start,done\n"
    mdp = read(header + "a,x,b,1,0,2,1/4,\na,y,,1,0,,1/4,yes\nb,x,a,1,0,0.5,3/4,no\n")
    assert mdp.outcomes.reward_std.tolist() == [2, 0, 0.5]
    assert mdp.outcomes.terminated.tolist() == [False, True, False]
    assert mdp.start.tolist() == [0.25, 0.75]
    with pytest.raises(ValueError, match=r"start sums to 0.5"):
        read(header + "a,x,a,1,0,0,0.5")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            "bus,station",
            "bus,staton",
            "line 2 (state 'home', action 'bus'): next_state 'staton' has",
        ),
        ("bus,station", "bus,staton", "Did you mean 'station'?"),
        ("0.9,8", "0.89,8", "line 5 (state 'station', action 'train'): probability sums to 0.99"),
        ("0.9,8", "0.895,8", "sums to 0.995"),
        ("0.9,8", "-0.9,8", "line 5 (state 'station', action 'train'): probability is '-0.9'"),
        ("0.9,8", "0.9,NaN", "line 5 (state 'station', action 'train'): reward is 'NaN'"),
        ("0.9,8", "0.9,", "reward is empty"),
        ("0.9,8", "0,9,8", "line 5: the row has more cells"),
        ("8,true", "8,maybe", "terminated is 'maybe'"),
        ("8,true", '8,"true', 'line 5: unexpected end of data; is a " out of place?'),
        ("home,walk", "\n\nHome,walk", "line 6 (state 'Home', action 'walk'): state 'Home' looks"),
        ("home,walk", ",walk", "line 4 (state '', action 'walk'): state is empty"),
        ("terminated", "terminal", "line 1: the column 'terminal' is unknown. Call it terminated"),
        ("terminated", "Reward", "the column reward twice"),
        ("next_state", "to", "line 1: the header has no column next_state"),
        (CLEAN, HEADER, "no rows"),
        (CLEAN, "", "is empty"),
    ],
    ids=lambda text: text[:20],
)
def test_an_error_names_the_place_and_the_cause(read, old, new, message):
    with pytest.raises(ValueError, match=r"problem.csv.*" + re.escape(message)):
        read(CLEAN.replace(old, new))


def test_a_file_past_the_limit_is_refused(read, monkeypatch):
    monkeypatch.setattr(csv_table, "MAX_BYTES", 100)
    with pytest.raises(ValueError, match="passes the limit"):
        read(CLEAN)


@pytest.mark.parametrize("name", [*vs.problems.CATALOGUE, "Taxi-v4", "commute"])
def test_a_written_problem_reads_back_the_same(read, path, name):
    if name in vs.problems.CATALOGUE:
        mdp = vs.problems.CATALOGUE[name].make()
    else:
        mdp = read(CLEAN, start="park") if name == "commute" else vs.MDP.from_gymnasium(name)
    mdp.to_csv(path)
    assert_same(vs.MDP.from_csv(path, horizon=mdp.horizon), mdp)


def test_a_start_in_a_terminal_state_is_written_too(path):
    mdp = vs.problems.gridworld().replace(start=np.full(16, 1 / 16))
    mdp.to_csv(path)
    assert J(vs.MDP.from_csv(path, horizon=mdp.horizon)) == pytest.approx(J(mdp))


AWKWARD = ["=1+1", "@a", "-1", "+", "007", "0", "1", "2.0", "TRUE", "a", "A", " a", "", "'a'", "#"]
NAMES = st.lists(
    st.sampled_from(AWKWARD) | st.text(max_size=5), min_size=2, max_size=2, unique=True
)


@settings(max_examples=200)
@given(NAMES, NAMES)
def test_any_name_stays_text(path, states, actions):
    mdp = vs.problems.chain(2).replace(state_names=states, action_names=actions)
    mdp.to_csv(path)
    assert_same(vs.MDP.from_csv(path, horizon=1), mdp)
    with path.open(newline="", encoding="utf-8-sig") as file:
        assert not any(cell[0] in "=+-@\t\r" for row in csv.reader(file) for cell in row[:3])


PIECES = [*",;\t\"'\n\r\0.-/%# 01", "nan", "1e999", "1e308", "9" * 30, "home", "true", ",start", ""]
EDITS = st.tuples(
    st.integers(0, len(CLEAN)),
    st.integers(0, 12),
    st.sampled_from(PIECES).map(str.encode) | st.binary(max_size=4),
)


@settings(max_examples=400)
@given(st.lists(EDITS, min_size=1, max_size=3))
def test_a_damaged_file_is_read_or_refused_by_name(read, edits):
    content = CLEAN.encode()
    for place, dropped, added in edits:
        content = content[:place] + added + content[place + dropped :]
    try:
        o = read(content).outcomes
    except ValueError as error:
        assert "problem.csv" in str(error)
        assert str(error).isprintable()
    else:
        totals = np.bincount(o.state * 100 + o.action, o.probability)
        assert totals[totals > 0] == pytest.approx(1)
        assert np.isfinite(o.reward).all()
