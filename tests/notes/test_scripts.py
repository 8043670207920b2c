import ast
import inspect
import runpy
import shutil
from pathlib import Path

import pytest
from matplotlib import pyplot

import varsim as vs
from varsim.figures import FIGURES

SCRIPTS = Path(__file__).parents[2] / "scripts"


def as_the_command_runs_it(experiment, lab):
    """Stands for the experiment, and insists on its defaults and on the command's seed."""

    def run(**arguments):
        parameters = inspect.signature(experiment).parameters
        expected = {name: 0 if name == "rng" else p.default for name, p in parameters.items()}
        defaults = {name: p.default for name, p in parameters.items()}
        assert defaults | arguments == expected
        return lab.run(experiment)

    return run


@pytest.mark.parametrize("name", FIGURES)
def test_each_figure_has_a_short_script_that_draws_what_its_command_draws(
    name, lab, tmp_path, monkeypatch
):
    script = Path(shutil.copy(SCRIPTS / f"{name.replace('-', '_')}.py", tmp_path))
    source = script.read_text("utf-8")
    imports = [n for n in ast.walk(ast.parse(source)) if isinstance(n, ast.Import | ast.ImportFrom)]
    assert set(map(ast.unparse, imports)) <= {"import varsim as vs", "import numpy as np"}
    assert len(source.splitlines()) <= 45

    for experiment in FIGURES[name].experiments:
        monkeypatch.setattr(
            vs.experiments, experiment.__name__, as_the_command_runs_it(experiment, lab)
        )
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(script), run_name="__main__")
    pyplot.close("all")
    assert {path.name for path in tmp_path.iterdir()} == {script.name, f"{name}.png"}
    figure = FIGURES[name]
    files = figure.render(*map(lab.run, figure.experiments), formats=["png"]).files
    assert (tmp_path / f"{name}.png").read_bytes() == files[f"{name}.png"]


@pytest.mark.parametrize("module", [vs.figures, vs.tables])
def test_each_is_exported_with_its_real_signature_and_is_in_the_manual(module):
    def bare(function):
        return [
            (p.name, p.kind, p.default) for p in inspect.signature(function).parameters.values()
        ]

    manual = (SCRIPTS.parent / "docs" / "lecturer.md").read_text("utf-8")
    stub = runpy.run_path(f"{module.__file__}i")
    for name, item in (FIGURES if module is vs.figures else vs.tables.TABLES).items():
        assert getattr(module, item.__name__) is item and f"`{name}`" in manual
        assert bare(stub[item.__name__]) == bare(item)
