"""Machine code on disk. Whatever is wrong with a file, the kernel is compiled again.

numba's own cache misses an edit to a helper or a constant in another file, and a cut file or a full
disk breaks every later run. This one keeps each signature in a file of its own, with a checksum.
"""

import ast
import hashlib
import pickle
import zlib
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core import caching, serialize
from numba.core.runtime import rtsys

_ROOT = Path(__file__).parents[2]


class KernelCache(caching.FunctionCache):  # type: ignore[misc]
    """numba still chooses the folder, and raises ``RuntimeError`` if none is writable."""

    def __init__(self, function: Any) -> None:
        super().__init__(function)
        self._key = f"{numba.__version__} {source_digest(Path(function.__code__.co_filename))}"

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)  # numba's own cache also loads its whole compiler, for 0.3 s
        try:
            contents = zlib.decompress(self._file(signature, context.codegen()).read_bytes())
        except (OSError, zlib.error):
            return None
        key, code = pickle.loads(contents)
        return self._impl.rebuild(context, pickle.loads(code)) if key == self._key else None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if not self._impl.check_cachable(compiled):
            return
        contents = pickle.dumps((self._key, serialize.dumps(self._impl.reduce(compiled))))
        with suppress(OSError):  # a reader who meets half a file finds the checksum wrong
            self._file(signature, compiled.codegen).write_bytes(zlib.compress(contents, 1))

    def _file(self, signature: Any, codegen: Any) -> Path:
        variant = repr((signature, codegen.magic_tuple(), bool(numba.config.BOUNDSCHECK)))
        digest = hashlib.sha256(variant.encode()).hexdigest()[:16]
        return Path(self.cache_path, f"{self._impl.filename_base}.{digest}.nbz")


@cache
def source_digest(source: Path) -> str:
    """A hash of a file, and of every file of varsim's that it imports, directly or not."""
    files = [source]
    for file in files:
        files += [found for found in _imports(file) if found not in files]
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


@cache
def _imports(source: Path) -> list[Path]:
    modules = (_ROOT.joinpath(*name.split(".")) for name in _imported_names(source))
    files = (file for x in modules for file in (x.with_suffix(".py"), x / "__init__.py"))
    return [file for file in dict.fromkeys(files) if file.is_file()]


def _imported_names(source: Path) -> Iterator[str]:
    for node in ast.parse(source.read_bytes()).body:
        if isinstance(node, ast.ImportFrom) and (node.module or "").startswith("varsim."):
            yield from (f"{node.module}", *(f"{node.module}.{x.name}" for x in node.names))
        elif isinstance(node, ast.Import):
            yield from (x.name for x in node.names if x.name.startswith("varsim."))
