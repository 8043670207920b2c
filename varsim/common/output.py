"""Write a set of files so that either all of them arrive or the folder stays as it was."""

import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path


def check_writable(folder: Path) -> None:
    """Raise now if files could not be written to ``folder`` later. Leaves no trace."""
    with _blaming(folder):
        existing = next(p for p in (folder, *folder.absolute().parents) if os.path.lexists(p))
        tempfile.TemporaryFile(dir=existing).close()


def write_files(folder: Path, files: Mapping[str, bytes]) -> None:
    """Put ``files``, named by their paths within ``folder``, in place of any of those names."""
    with _blaming(folder), ExitStack() as cleanup:
        staged = []
        for name, content in files.items():
            target = Path(os.path.realpath(folder / name))  # a link stays a link
            if target.is_dir():
                raise IsADirectoryError(None, f"{name} is a folder")
            target.parent.mkdir(parents=True, exist_ok=True)
            # Beside its target, a file moves into place in one step.
            stage = Path(tempfile.mkdtemp(prefix=".varsim-", dir=target.parent))
            cleanup.callback(shutil.rmtree, stage, ignore_errors=True)
            (stage / "new").write_bytes(content)
            if target.exists():
                shutil.copy2(target, stage / "old")
            staged.append((stage, target))

        with ExitStack() as undo:
            for stage, target in staged:
                undo.callback(_restore, stage, target)
                (stage / "new").replace(target)
            undo.pop_all()


def _restore(stage: Path, target: Path) -> None:
    if (stage / "new").exists():  # it never moved
        return
    with suppress(OSError):
        if (stage / "old").exists():
            (stage / "old").replace(target)
        else:
            target.unlink()


@contextmanager
def _blaming(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        culprit = f" ({error.filename2})" if error.filename2 else ""
        raise OSError(f"cannot write to {folder}: {error.strerror}{culprit}") from error
