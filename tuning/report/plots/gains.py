"""Gains with their intervals, one below the other."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from tuning.models.estimate import Estimate
from tuning.report.plots import style
from tuning.report.plots.style import BLUE, GREY

_ROW = 0.2  # inches


def forest(labels: Sequence[Any], gains: Sequence[Estimate | None], other: str) -> Figure:
    """In percent, if that has a meaning for all. `other` names what the gains are over."""
    if not (known := [(label, gain) for label, gain in zip(labels, gains, strict=True) if gain]):
        return style.notice("There is no gain to show.")
    shares = [gain.relative for _, gain in known]
    if is_relative := None not in shares:
        centres, lows, highs = style.clipped(100 * np.array(shares)).T
    else:
        centres, lows, highs = style.with_intervals(gain for _, gain in known)
    figure, axes = style.panel(0.8 + _ROW * len(known))
    rows, is_bounded = np.arange(len(known)), np.maximum(-lows, highs) < style.LARGEST
    axes.axvline(0, color=GREY, lw=0.8)
    axes.hlines(rows[is_bounded], lows[is_bounded], highs[is_bounded], color="black", lw=0.9)
    axes.plot(centres, rows, "o", color=BLUE, ms=4)
    axes.set_yticks(rows, [style.short(label, 24) for label, _ in known])
    axes.set_ylim(len(known) - 0.5, -0.5)
    axes.set_xlabel(f"Gain over {style.short(other, 20)}{' (%)' if is_relative else ''}")
    return figure
