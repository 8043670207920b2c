"""Run the kernels' tests on an emulated Arm CPU. It shows that they are right there, not how fast.

    python scripts/maintenance/check_aarch64.py FOLDER [PYTEST ARGUMENT ...]

For Debian on x86-64; it needs no root. The first run downloads qemu, Debian's Python for arm64 and
the Arm wheels into FOLDER. The tests take some minutes, much of it compiling.
"""

import os
import subprocess
import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[2]
TESTS = (
    "tests/kernels/test_random.py",
    "tests/kernels/test_shapes.py",
    "-k",
    "not (single or draws_count or generated or million or True)",
)
PLATFORMS = "manylinux_2_28_aarch64", "manylinux_2_27_aarch64", "manylinux2014_aarch64"


def unpack(folder, architecture, *packages, dependencies=False):
    """Unpack Debian packages into ``folder/architecture``, with an apt state of their own."""
    state = folder / f"apt-{architecture}"
    for part in "lists", "archives":
        (state / part / "partial").mkdir(parents=True, exist_ok=True)
    (state / "status").touch()
    settings = {
        "APT::Architecture": architecture,
        "APT::Architectures": architecture,
        "Dir::State": state,
        "Dir::State::status": state / "status",
        "Dir::Cache": state,
    }
    apt = ["apt-get", "-qq", *(f"-o{name}={value}" for name, value in settings.items())]
    subprocess.run([*apt, "update"], check=True)
    fetch = ["install", "-dy", "--no-install-recommends"] if dependencies else ["download"]
    subprocess.run([*apt, *fetch, *packages], check=True, cwd=state / "archives")
    for package in (state / "archives").glob("*.deb"):
        subprocess.run(["dpkg", "-x", package, folder / architecture], check=True)


def install_wheels(folder, python):
    requirements = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    options = ["--target", folder / "wheels", "--only-binary", ":all:", "--python-version", python]
    options += [f"--platform={platform}" for platform in PLATFORMS]
    pip = [sys.executable, "-m", "pip", "install", "--quiet"]
    subprocess.run([*pip, *options, *requirements, "pytest", "hypothesis"], check=True)


def main(folder, *tests):
    folder = Path(folder).resolve()
    if not (folder / "wheels").exists():
        unpack(folder, "amd64", "qemu-user-static")
        unpack(folder, "arm64", "python3", "libstdc++6", dependencies=True)
        install_wheels(
            folder, (folder / "arm64/usr/bin/python3").resolve().name.removeprefix("python")
        )
    system = folder / "arm64"
    qemu = [folder / "amd64/usr/bin/qemu-aarch64-static", "-cpu", "neoverse-n1", "-L", system]
    pytest = [system / "usr/bin/python3", "-m", "pytest", "-q", "-p", "no:cacheprovider"]
    environment = {
        "PYTHONPATH": f"{ROOT}{os.pathsep}{folder / 'wheels'}",
        "NUMBA_CACHE_DIR": str(folder / "cache"),
        "HOME": str(folder),
    }
    return subprocess.call([*qemu, *pytest, *(tests or TESTS)], cwd=ROOT, env=environment)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if sys.argv[1:] else __doc__)
