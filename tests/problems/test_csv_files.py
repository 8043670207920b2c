import csv
import re
import unicodedata
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import varsim as vs
from varsim.problems import csv_files, csv_table, origin

CLEAN = (Path(__file__).parents[2] / "docs/examples/commute.csv").read_text("utf-8")
HEADER = "state,action,next_state,probability,reward\n"
TABULAR = [name for name, (make, _) in vs.problems.CATALOGUE.items() if isinstance(make(), vs.MDP)]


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
        ("next_state", "where", "line 1: the header has no column next_state"),
        (CLEAN, HEADER, "no rows"),
        (CLEAN, "", "is empty"),
    ],
    ids=lambda text: text[:20],
)
def test_an_error_names_the_place_and_the_cause(read, old, new, message):
    with pytest.raises(ValueError, match=r"problem.csv.*" + re.escape(message)):
        read(CLEAN.replace(old, new))


ENDS = "a,x,b,1,1,true\na,y,a,1,0,false\nb,x,a,1,5,false\n"  # J is 39 if the last column is lost


@pytest.mark.parametrize("title", ["is_done", "isTerminated", "终止", "是否结束"])
def test_a_column_that_is_certain_to_end_episodes_is_read(read, title):
    assert J(read(f"{HEADER.strip()},{title}\n{ENDS}", horizon=20)) == pytest.approx(1, abs=1e-5)


@pytest.mark.parametrize(
    ("title", "cells", "meaning"),
    [
        *(
            (title, "true false false", "terminated")
            for title in ("end", "final", "finished", "episodeEnded", "terminal", "d", "完成")
        ),
        ("not_done", "0 0 0", "terminated"),
        ("status", "terminal - -", "terminated"),
        ("discount", "0 0.9 0.9", "terminated"),
        ("flag", "1 0.0 0", "terminated"),
        ("mark", "x - -", "terminated"),
        ("", "yes no no", "terminated"),
        ("end", "here none never", "terminated"),
        ("initial", "1 1 0", "start"),
        ("start_state", "b b b", "start"),
        ("sigma", "2 3 4", "reward_std"),
        ("reward variance", "2 3 4", "reward_std"),
    ],
)
def test_a_column_that_may_change_the_problem_is_refused_unless_ignored(
    read, title, cells, meaning
):
    rows = ["a,x,b,1,1", "a,y,a,1,0", "b,x,a,1,5"]
    content = f"{title},{HEADER}" + "\n".join(map(",".join, zip(cells.split(), rows, strict=True)))
    title = title or "column 1"
    with pytest.raises(
        ValueError, match=f"column '{title}'.*Call it {meaning}.*--ignore '{title}'"
    ):
        read(content)
    mdp = read(content, ignore=[title])
    assert_same(mdp, read(HEADER + "\n".join(rows)))
    assert mdp.origin.file.ignored_columns == (title,)


def test_a_column_that_can_change_nothing_is_only_reported(read):
    extra = {"true": "TRUE,0,7,by train", "false": "FALSE,0,8,"}
    content = each_row(lambda row: [*row, extra.get(row[-1], "end,sigma,p,notes")])
    mdp = read(content)
    assert_same(mdp, read(CLEAN))
    assert mdp.origin.file.ignored_columns == ("end", "sigma", "p", "notes")
    with pytest.raises(ValueError, match="the column 'truncated'"):
        read(content.replace(",end,", ",truncated,").replace("FALSE", "TRUE", 1))


@pytest.mark.parametrize(
    ("title", "cells", "start"),
    [
        ("start_prob", "0.25 0.75", [0.25, 0.75]),
        ("is_start", "0 1", [0, 1]),
        ("start", "FALSE TRUE", [0, 1]),
        ("start", "yes yes", [0.5, 0.5]),
    ],
)
def test_a_start_column(read, title, cells, start):
    mdp = read(HEADER.strip() + ",{}\na,x,b,1,0,{}\nb,x,a,1,0,{}".format(title, *cells.split()))
    assert mdp.start.tolist() == start
    assert f"as the column '{title}' says" in mdp.describe_start()


@pytest.mark.parametrize("title", ["sd", "stdev", "Reward SD", "标准差"])
def test_a_noise_column(read, title):
    assert read(f"{HEADER.strip()},{title}\na,x,a,1,0,2").outcomes.reward_std == 2


def test_a_problem_says_where_it_starts_and_why(read):
    header, *rows = CLEAN.splitlines()
    mdp = read("\n".join([header, *sorted(rows)]))
    assert "state 'café', because it is on the file's first row" in mdp.describe_start()
    assert mdp.replace(horizon=3).describe_start() == mdp.describe_start()
    moved = mdp.replace(start="park")
    assert moved.describe_start() == "Episodes start in state 'park', as you asked."
    with pytest.raises(ValueError, match="Did you mean 'park'"):
        mdp.replace(start="prak")


@pytest.mark.parametrize("comment", ["# a,x,b,1,100", "// a,x,b,1,100,9,9", "# a, in short", "#a"])
def test_a_commented_row_is_skipped(read, comment):
    assert read(f"{HEADER}{comment}\nb,x,b,1,1").state_names == ("b",)


def test_a_row_that_may_be_commented_out_is_refused_by_its_line(read):
    with pytest.raises(ValueError, match=r"line 2.*commented out"):
        read(f"{HEADER}#a,x,b,1,100\nb,x,b,1,1")
    assert read(f"{HEADER}b,x,#a,1,1\n#a,x,b,1,100").state_names == ("b", "#a")
    assert read(f"{HEADER}#1,x,#2,1,1\n#2,x,#2,1,100").state_names == ("#1", "#2")


@pytest.mark.parametrize(
    ("header", "encoding"),
    [
        ("idstatefrom,idaction,idstateto,probability,reward", "utf-8"),
        ("s,a,s',p,r", "utf-8"),
        ("S,A,S′,P,R", "utf-8"),
        ("# s,a,s',p,r\n" + HEADER, "utf-8"),
        ("from,action,to,prob,reward", "utf-8"),
        ("状态,动作,下一状态,概率,奖励", "utf-8"),
        ("状态,动作,下一状态,概率,奖励", "gbk"),
    ],
)
def test_headers_as_authors_write_them(read, header, encoding):
    rows = "0,0,1,0.5,1\n0,0,0,0.5,2\n0,1,0,1,0\n1,0,0,1,3\n"
    assert_same(read(f"{header}\n{rows}".encode(encoding)), read(HEADER + rows))


def test_in_a_craam_file_a_state_without_rows_is_terminal(read):
    mdp = read("idstatefrom,idaction,idstateto,probability,reward\n0,0,0,0.5,1\n0,0,1,0.5,1")
    assert mdp.terminal.tolist() == [False, True]
    assert J(mdp) == pytest.approx(2)


@pytest.mark.parametrize(
    ("name", "encoding"), [("状态1", "gbk"), ("niño", "cp1252"), ("é", "utf-8"), ("é", "utf-16")]
)
def test_a_name_is_right_or_the_encoding_is_told(read, name, encoding):
    mdp = read(f"{HEADER}{name},x,{name},1,0".encode(encoding))
    told = "was read as" in "".join(mdp.origin.file.notes())
    assert told == (encoding != "utf-8" or mdp.state_names != (name,))


@pytest.mark.parametrize(
    "typed", [["0.110", "0.220", "0.671"], ["0.11", "0.22", "0.671"], ["0.016667"] * 60]
)
def test_rounding_is_allowed_for_at_the_precision_typed(read, typed):
    p = read(HEADER + "".join(f"s,a,s,{x},0\n" for x in typed)).outcomes.probability
    assert p == pytest.approx(np.array(typed, float) / np.array(typed, float).sum())


def test_lines_are_counted_past_cells_that_span_them(read):
    rows = [f'{s},a,0,1,0,"two\nlines"' for s in range(700)]
    with pytest.raises(ValueError, match=r"line 1402 \(state '700'"):
        read("\n".join([HEADER.strip() + ",note", *rows, "700,a,0,2,0,"]))


@pytest.mark.parametrize(
    ("module", "limit"), [(origin, "MAX_BYTES"), (csv_table, "MAX_BYTES"), (csv_table, "MAX_NAMES")]
)
def test_a_file_past_a_limit_is_refused(read, monkeypatch, module, limit):
    monkeypatch.setattr(module, limit, 3)
    with pytest.raises(ValueError, match="passes the limit"):
        read(CLEAN)


def test_a_file_too_large_to_read_back_is_not_written(read, path, monkeypatch):
    mdp = read(CLEAN)
    monkeypatch.setattr(csv_files, "MAX_BYTES", 100)
    with pytest.raises(ValueError, match="would pass the limit"):
        mdp.to_csv(path)
    assert path.read_text("utf-8") == CLEAN


@pytest.mark.parametrize("name", [*TABULAR, "Taxi-v4", "commute"])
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
PIECES += ["\n# ", ",end", ",sd", ",1", "\x1b", "，", "s'", "1e-320", "1/0"]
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
        o = read(content, horizon=None).outcomes
    except ValueError as error:
        assert "problem.csv" in str(error)
        assert str(error).isprintable()
    else:
        totals = np.bincount(o.state * 100 + o.action, o.probability)
        assert totals[totals > 0] == pytest.approx(1)
        assert np.isfinite(o.reward).all()
