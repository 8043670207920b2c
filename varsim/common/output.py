"""Write a set of files so that either all of them arrive or the folder stays as it was."""

import os
import shutil
import uuid
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path


def check_writable(folder: Path) -> None:
    """Raise now if files could not be written to ``folder`` later. Leaves no trace."""
    with _blaming(folder):
        existing = next(p for p in (folder, *folder.absolute().parents) if os.path.lexists(p))
        (probe := _spare_name(existing)).touch(exist_ok=False)
        probe.unlink()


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
            new, old = _spare_name(target.parent), _spare_name(target.parent)
            for spare in (new, old):
                cleanup.callback(spare.unlink, missing_ok=True)
            new.write_bytes(content)
            if target.exists():
                shutil.copy2(target, old)
            staged.append((new, old, target))

        with ExitStack() as undo:
            for new, old, target in staged:
                undo.callback(_restore, new, old, target)
                new.replace(target)
            undo.pop_all()


def _spare_name(folder: Path) -> Path:
    # Not tempfile: on Windows it retries a denied folder without end, and its files stay private.
    return folder / f".varsim-{uuid.uuid4().hex}"


def _restore(new: Path, old: Path, target: Path) -> None:
    if new.exists():  # it never moved
        return
    with suppress(OSError):
        if old.exists():
            old.replace(target)
        else:
            target.unlink()


@contextmanager
def _blaming(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        culprit = f" ({error.filename2})" if error.filename2 else ""
        raise OSError(f"cannot write to {folder}: {error.strerror}{culprit}") from error
