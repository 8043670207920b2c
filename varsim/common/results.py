"""What every result object can do: print briefly, show in a notebook, and turn into JSON."""

import dataclasses
import math
from collections.abc import Mapping
from typing import Any, ClassVar, dataclass_transform

import numpy as np

from varsim.common.grids import html_table


@dataclass_transform(eq_default=False, frozen_default=True)
class Result:
    """Base of the results. A subclass is a frozen dataclass, and takes ``dataclass``'s options."""

    # The attributes in the repr, and those in to_dict(); by default, the public fields.
    shown: ClassVar[tuple[str, ...]] = ()
    exported: ClassVar[tuple[str, ...]] = ()

    def __init_subclass__(cls, **options: bool) -> None:
        dataclasses.dataclass(frozen=True, eq=False, repr=False, **options)(cls)

    def to_dict(self) -> dict[str, Any]:
        """The result as values that ``json.dumps`` takes."""
        names = self.exported or _public_fields(self)
        return {name: plain(getattr(self, name)) for name in names}

    def __repr__(self) -> str:
        inside = ", ".join(
            f"{name}={_brief(getattr(self, name))}" for name in self.shown or _public_fields(self)
        )
        return f"{type(self).__name__}({inside})"

    def _repr_html_(self) -> str:
        names = self.shown or _public_fields(self)
        rows = [(name, _brief(getattr(self, name))) for name in names]
        return html_table((), rows, type(self).__name__)


def plain(value: Any) -> Any:
    """``value`` in strict JSON's terms, in which infinity and NaN can only be strings."""
    if isinstance(value, Result):
        return value.to_dict()
    if dataclasses.is_dataclass(value):
        return {name: plain(getattr(value, name)) for name in _public_fields(value)}
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    return value


def _public_fields(value: Any) -> tuple[str, ...]:
    return tuple(f.name for f in dataclasses.fields(value) if not f.name.startswith("_"))


def _brief(value: Any) -> str:
    if isinstance(value, np.ndarray):
        if value.size > 8:
            return f"<array {value.shape}>"
        return np.array2string(value, precision=5, separator=", ").replace("\n", "")
    return f"{value:.6g}" if isinstance(value, float) else repr(value)
