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


def test_every_figure_and_table_is_exported_and_in_the_manual():
    manual = (SCRIPTS.parent / "docs" / "lecturer.md").read_text("utf-8")
    for module, items in ((vs.figures, FIGURES), (vs.tables, vs.tables.TABLES)):
        for name, item in items.items():
            assert getattr(module, name.replace("-", "_")) is item and f"`{name}`" in manual
