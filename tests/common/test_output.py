"""Files are written whole or not at all, and those of others are left alone."""

from pathlib import Path

import pytest

from varsim.common.output import check_writable, write_files

NEW = {"a.png": b"new", "tables/b.md": b"new", "c.json": b"new"}


def contents(folder):
    return {
        path.relative_to(folder).as_posix(): path.read_bytes()
        for path in folder.rglob("*")
        if path.is_file()
    }


@pytest.fixture
def folder(tmp_path):
    write_files(tmp_path, {"a.png": b"old", "c.json": b"old", "mine.txt": b"mine"})
    return tmp_path


def test_other_files_stay(folder):
    write_files(folder, NEW)
    assert contents(folder) == NEW | {"mine.txt": b"mine"}
    assert not list(folder.rglob(".*"))


@pytest.mark.parametrize("failure", [KeyboardInterrupt(), OSError(28, "No space left")])
@pytest.mark.parametrize("step", ["write_bytes", "replace"])
@pytest.mark.parametrize("calls", [1, 2, 3])
def test_a_failure_at_any_point_leaves_the_earlier_files(folder, monkeypatch, failure, step, calls):
    before, real, made = contents(folder), getattr(Path, step), []

    def fail_after(path, argument):
        real(path, argument)
        made.append(path)
        if len(made) == calls:
            raise failure

    monkeypatch.setattr(Path, step, fail_after)
    with pytest.raises(type(failure)):
        write_files(folder, NEW)
    assert contents(folder) == before


def test_a_folder_in_a_files_place_is_kept(folder):
    write_files(folder, {"tables/b.md/notes.txt": b"mine"})
    before = contents(folder)
    with pytest.raises(OSError, match=r"tables/b\.md is a folder"):
        write_files(folder, NEW)
    assert contents(folder) == before


def test_checking_leaves_no_trace(folder):
    before = sorted(folder.rglob("*"))
    check_writable(folder / "new" / "deeper")
    with pytest.raises(OSError, match=r"cannot write to .*mine\.txt/out"):
        check_writable(folder / "mine.txt" / "out")
    assert sorted(folder.rglob("*")) == before
