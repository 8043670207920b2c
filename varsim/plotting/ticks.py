"""Few ticks, with numbers that can be read from the back of a hall."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axis import Axis
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from varsim.common.typeset import number


def set_ticks(axis: Axis) -> None:
    log = axis.get_scale() == "log"
    axis.set_major_locator(_LogTicks() if log else MaxNLocator(6, steps=[1, 2, 5, 10]))
    axis.set_major_formatter(FuncFormatter(lambda value, _: _tick(axis, value)))
    axis.set_minor_locator(NullLocator())


class _LogTicks(LogLocator):
    """Powers of ten, with 2 and 5 between them where few are in view."""

    def tick_values(self, vmin: float, vmax: float) -> Sequence[float]:
        decades = abs(np.log10(vmax / vmin)) if min(vmin, vmax) > 0 else np.inf
        if decades < 0.7:
            return MaxNLocator(5).tick_values(vmin, vmax)
        subs = (1.0, 2.0, 5.0) if decades < 1.9 else (1.0,)
        return LogLocator(subs=subs, numticks=7 if decades > 1.9 else 99).tick_values(vmin, vmax)


def _tick(axis: Axis, value: float) -> str:
    """Powers of ten throughout a log axis that reaches far from 1, and else plain numbers."""
    if axis.get_scale() == "log" and value > 0:
        power, view = np.log10(value), axis.get_view_interval()
        far = min(view) <= 1e-4 or max(view) >= 1e5
        if far and abs(power - round(power)) < 1e-9 and round(power) not in (0, 1):
            return f"$\\mathdefault{{10^{{{round(power)}}}}}$"
    return number(value, 9)
