import ast
import functools
import inspect
import runpy
import shutil
from pathlib import Path

import pytest
from matplotlib import pyplot

import varsim as vs
from varsim.figures import FIGURES

SCRIPTS = Path(__file__).parents[2] / "scripts"


def quickly(experiment):
    @functools.wraps(experiment)
    def run(**parameters):
        return experiment(**parameters | {"quick": True})

    return run if "quick" in inspect.signature(experiment).parameters else experiment


@pytest.mark.parametrize("name", FIGURES)
def test_each_figure_has_a_short_script_that_runs_anywhere(name, tmp_path, monkeypatch):
    script = Path(shutil.copy(SCRIPTS / f"{name.replace('-', '_')}.py", tmp_path))
    source = script.read_text("utf-8")
    imports = [n for n in ast.walk(ast.parse(source)) if isinstance(n, ast.Import | ast.ImportFrom)]
    assert set(map(ast.unparse, imports)) <= {"import varsim as vs", "import numpy as np"}
    assert len(source.splitlines()) <= 45

    for experiment in FIGURES[name].experiments:
        monkeypatch.setattr(vs.experiments, experiment.__name__, quickly(experiment))
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(script), run_name="__main__")
    pyplot.close("all")
    assert {path.name for path in tmp_path.iterdir()} == {script.name, f"{name}.png"}
    assert pyplot.imread(tmp_path / f"{name}.png").std() > 0.05
