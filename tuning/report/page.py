"""The parts that every report is made of, and how they become a file."""

import base64
import io
import warnings
from collections.abc import Sequence
from importlib import metadata
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
import matplotlib
from matplotlib.figure import Figure

from tuning._base.errors import TuningError
from tuning._base.text import Block

# Text stays text, so that the browser's fonts draw scripts that matplotlib's lack. The salt fixes the ids.
_SVG: Any = {"svg.fonttype": "none", "svg.hashsalt": "evotune", "svg.image_inline": True}


class Tile(NamedTuple):
    title: str
    figure: str
    note: str


class Picture(NamedTuple):
    source: str
    caption: str
    wide: bool


class Section(NamedTuple):
    title: str
    blocks: Sequence[Block] = ()
    pictures: Sequence[Picture] = ()
    details: Sequence[tuple[str, str]] = ()  # folded away: a summary, and preformatted text


def picture(figure: Figure, caption: str) -> Picture:
    file = io.BytesIO()
    with matplotlib.rc_context(_SVG), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        if (layout := figure.get_layout_engine()) is not None:  # savefig would draw everything twice for it
            layout.execute(figure)
            figure.set_layout_engine(None)
        figure.savefig(file, format="svg", dpi=170, metadata={"Date": None, "Creator": None})
    source = f"data:image/svg+xml;base64,{base64.b64encode(file.getvalue()).decode()}"
    return Picture(source, caption, figure.get_figwidth() > 5)


def write(template: str, path: str | PathLike[str], **content: Any) -> Path:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("tuning.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = environment.get_template(template).render(version=metadata.version("evotune"), **content)
    file = Path(path).expanduser()
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(page, encoding="utf-8", errors="backslashreplace")
    except OSError as error:
        raise TuningError(f"The report cannot be written to {file}: {error.strerror}.") from None
    return file
