"""Run varsim or its tests from a clone, in an environment that this script makes in .venv.

python3 scripts/run.py reproduce     or any other varsim command
python3 scripts/run.py test          takes pytest's options
python3 scripts/run.py lint          ruff, mypy and the import layers
python3 scripts/run.py oldest        a quick reproduce, on the oldest libraries allowed
"""

import os
import signal
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
HOME = ROOT / ".venv"
PROGRAMS = HOME / ("Scripts" if os.name == "nt" else "bin")
CHECKS = {
    "test": ["pytest -q -n auto --maxprocesses 8 --dist loadfile"],
    "lint": ["ruff check", "ruff format --check", "mypy", "lint-imports"],
}


def run(program, *arguments, **options):
    if status := subprocess.call([PROGRAMS / program, *arguments], **options):
        sys.exit(status)


def install(extras):
    """Install varsim with ``extras``, unless that was done since pyproject.toml last changed."""
    stamp, wanted = HOME / f"installed-{extras}", (ROOT / "pyproject.toml").read_bytes()
    if stamp.exists() and stamp.read_bytes() == wanted:
        return
    print(f"Installing varsim[{extras}] in {HOME}; this happens once.", file=sys.stderr)
    if not any(PROGRAMS.glob("pip*")):
        venv.create(HOME, with_pip=True, symlinks=os.name != "nt")
    run("python", "-m", "pip", "install", "-q", "-e", f".[{extras}]", cwd=ROOT, stdout=sys.stderr)
    stamp.write_bytes(wanted)


def check_oldest():
    """Run every claim, figure and table with each dependency at its lower bound."""
    import tomllib

    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    pins = [each.replace(">=", "==") for each in project["dependencies"]]
    home = HOME / "oldest"
    venv.create(home, with_pip=True, symlinks=os.name != "nt")
    python = home / PROGRAMS.name / "python"
    run(python, "-m", "pip", "install", "-q", *pins)
    options = {"cwd": ROOT, "env": os.environ | {"NUMBA_CACHE_DIR": str(home / "cache")}}
    run(python, "-m", "varsim", "reproduce", "--quick", "--out", home / "figures", **options)


def main(command="--help", *arguments):
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("varsim needs Python 3.11 or newer.")
    signal.signal(signal.SIGINT, lambda *_: None)  # the program that is running answers Ctrl-C
    if command in CHECKS:
        install("test" if command == "test" else "test,lint")  # mypy reads the extras' types
        for line in CHECKS[command]:
            run(*line.split(), *arguments, cwd=ROOT)
    elif command == "oldest":
        check_oldest()
    else:
        install("gym,explore" if command == "explore" else "gym")
        run("varsim", command, *arguments)


if __name__ == "__main__":
    main(*sys.argv[1:])
