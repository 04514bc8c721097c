"""The look that all figures share: legible in a paper's column, and to colour-blind readers."""

from os import PathLike
from pathlib import Path

from matplotlib.figure import Figure

# Okabe and Ito's palette. Pair colours with markers or line styles where there are many.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999")
MARKERS = ("o", "s", "^", "D", "v", "P", "X", "*")
COLUMN, PAGE = 3.5, 7.2  # widths in inches


def new_figure(width: float = PAGE, height: float = 3.2) -> Figure:
    return Figure(figsize=(width, height), layout="constrained")


def literal(text: object) -> str:
    """A user's text, safe from matplotlib's reading of `$...$` as mathematics."""
    return str(text).replace("$", r"\$")


def save(figure: Figure, stem: str | PathLike[str]) -> None:
    """Write `stem.png` and `stem.pdf`."""
    Path(stem).parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(f"{stem}.png", dpi=160)
    figure.savefig(f"{stem}.pdf", metadata={"CreationDate": None})
