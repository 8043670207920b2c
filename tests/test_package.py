"""What importing and installing varsim promise."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import varsim as vs


def python(code, **options):
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_importing_and_asking_for_help_load_nothing_slow():
    code = "import sys, varsim.cli; varsim.cli.run(['--help']); print(*sys.modules)"
    assert not {"numpy", "numba", "matplotlib", "scipy"} & set(python(code).split())


def test_every_public_name_loads():
    assert all(getattr(vs, name) for name in vs.__all__)


def test_it_runs_where_no_cache_can_be_written(tmp_path):
    """Files stand where the cache's folders would go, which stops root as well."""
    home, copy = tmp_path / "home", tmp_path / "varsim"
    shutil.copytree(Path(vs.__file__).parent, copy, ignore=shutil.ignore_patterns("__pycache__"))
    home.touch()
    (copy / "kernels" / "__pycache__").touch()
    places = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(home))
    code = (
        "import varsim as vs; bandit = vs.MDP.bandit([1, -1]), vs.Softmax([[0, 0]]);"
        "print(vs.__file__, vs.simulate(*bandit, vs.Reinforce(), n=100).mean[0, 0])"
    )
    assert python(code, cwd=tmp_path, env=os.environ | places) == f"{copy / '__init__.py'} 0.5\n"
