"""The disk cache never serves stale or damaged code, and never stops a run."""

import os
import runpy
import subprocess
import sys
from pathlib import Path

import numba
import numpy as np
import pytest

from varsim.kernels import cache, vectors

SOURCE = """
from varsim.kernels.jit import kernel

@kernel
def double(x):
    return 2 * x
"""


@pytest.fixture
def compiles(tmp_path, monkeypatch):
    """Loads a kernel as a new process would, and says whether it had to be compiled."""
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    (tmp_path / "sample.py").write_text(SOURCE)

    def run():
        double = runpy.run_path(str(tmp_path / "sample.py"), run_name=__name__.split(".")[0])[
            "double"
        ]
        assert double(21) == 42
        return not double.stats.cache_hits

    assert run() and not run()
    return run


@pytest.mark.parametrize(
    "damage",
    [lambda x: b"", lambda x: x[: len(x) // 2], lambda x: x[:900] + bytes(100) + x[1000:]],
    ids=["empty", "cut", "overwritten"],
)
def test_a_damaged_file_is_replaced(compiles, damage, tmp_path):
    [file] = tmp_path.glob("__pycache__/*.nbz")
    file.write_bytes(damage(file.read_bytes()))
    assert compiles() and not compiles()


def test_a_file_that_cannot_be_written_costs_only_time(compiles, tmp_path):
    [file] = tmp_path.glob("__pycache__/*.nbz")
    file.unlink()
    file.mkdir()
    assert compiles() and compiles()


def test_checked_code_is_kept_apart(compiles, monkeypatch):
    monkeypatch.setattr(numba.config, "BOUNDSCHECK", not numba.config.BOUNDSCHECK)
    assert compiles()


def test_an_edit_to_anything_that_a_kernel_imports_changes_its_key(tmp_path, monkeypatch):
    files = {
        "kernel.py": "from varsim.kernels import helper",
        "varsim/kernels/helper.py": "from varsim.common.limits import LIMIT",
        "varsim/common/limits.py": "LIMIT = 1",
        "varsim/common/unrelated.py": "",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(cache, "_ROOT", tmp_path)
    keys = [cache.source_digest.__wrapped__(tmp_path / "kernel.py")]
    for name, text in files.items():
        (tmp_path / name).write_text(f"{text}\nEDITED = True")
        keys.append(cache.source_digest.__wrapped__(tmp_path / "kernel.py"))
    assert len(set(keys)) == 4 and keys[-1] == keys[-2]


def test_kernels_import_varsim_only_in_ways_that_the_key_follows():
    for file in Path(cache.__file__).parent.glob("*.py"):
        for line in file.read_text(encoding="utf-8").splitlines():
            assert not line.startswith(("from .", "from varsim import")), file
            assert not (
                line.startswith(" ") and line.split()[:1] == ["from"] and " import " in line
            ), file


@pytest.mark.parametrize("index", [-1, 17])
def test_vector_loads_are_checked_on_request(index):
    checked = numba.njit(boundscheck=True)(lambda x, i: vectors.total(vectors.load(x, i)))
    assert checked(np.ones(32), 16) == 16
    with pytest.raises(IndexError):
        checked(np.ones(32), index)


def test_turning_the_compiler_off_is_refused_without_a_traceback():
    command = [
        sys.executable,
        "-m",
        "varsim",
        "compare",
        "docs/examples/commute.csv",
        "--horizon=5",
    ]
    options = {"env": os.environ | {"NUMBA_DISABLE_JIT": "1"}, "cwd": Path(__file__).parents[2]}
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 2 and "NUMBA_DISABLE_JIT" in done.stderr
    assert "Traceback" not in done.stderr
