"""Sentences and tables for a terminal, a notebook, a page or a file. In each of them, text stays text."""

import html
import io
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, Self

from tuning._base import checks, latex
from tuning._base.errors import TuningError
from tuning._base.files import write_csv
from tuning._base.text import digits_apart, figure, show

File = str | PathLike[str] | None

_MARKDOWN = re.compile(r"[\\`*\[\]<>|&$~]|(?<![^\W_])_|_(?![^\W_])")  # an underscore inside a word is safe
_TALL = 50  # rows from which a table scrolls within a page


class Displayed(ABC):
    """An object that shows its `blocks` as text in a terminal, and as HTML in a notebook."""

    @abstractmethod
    def blocks(self) -> list["Block"]: ...

    def __repr__(self) -> str:
        return as_text(self.blocks())

    def _repr_html_(self) -> str:
        # The classes keep a notebook's MathJax from reading a user's dollar signs.
        return f'<div class="tex2jax_ignore mathjax_ignore">{as_html(self.blocks())}</div>'


@dataclass(frozen=True, repr=False)
class Table(Displayed):
    """Each `to_` method returns its text, and writes it to `path` if given one."""

    caption: str
    header: list[str]
    rows: list[list[Any]]  # None where there is no figure
    note: str = ""  # explains columns, below the table

    @classmethod
    def of(cls, header: list[str], *rows: list[Any]) -> Self:
        """A table without a caption."""
        return cls("", header, list(rows))

    def to_rows(self) -> list[dict[str, Any]]:
        return [dict(zip(self.header, row, strict=True)) for row in self.rows]

    def cells(self) -> list[list[str]]:
        """The header and the rows as short texts, with enough digits to tell a column's numbers apart."""
        digits = [digits_apart(column) for column in self._numbers()]
        return [list(map(_short, row, digits)) for row in (self.header, *self.rows)]

    def to_csv(self, path: File = None) -> str:
        write_csv(text := io.StringIO(newline=""), self.header, self.rows)
        return written(text.getvalue(), path)

    def to_markdown(self, path: File = None) -> str:
        header, *rows = ([_MARKDOWN.sub(r"\\\g<0>", cell) for cell in row] for row in self.cells())
        rule = ["--:" if numbers else "---" for numbers in self._numbers()]
        return written("".join(f"| {' | '.join(row)} |\n" for row in (header, rule, *rows)), path)

    def to_latex(self, path: File = None) -> str:
        """A tabular that needs no package. The numbers of a column share their number of decimals."""
        formats = [(latex.decimals(column), digits_apart(column)) for column in self._numbers()]
        cells = [list(map(_latex, row, formats)) for row in self.rows]
        header, *rows = (" & ".join(row) + r" \\" for row in (map(latex.text, self.cells()[0]), *cells))
        columns = "".join("r" if numbers else "l" for numbers in self._numbers())
        lines = [rf"\begin{{tabular}}{{{columns}}}", r"\hline", header, r"\hline", *rows, r"\hline"]
        return written("\n".join([*lines, r"\end{tabular}", ""]), path)

    def save(self, stem: str | PathLike[str]) -> None:
        """Write `stem.csv`, `stem.md` and `stem.tex`."""
        self.to_csv(f"{stem}.csv")
        self.to_markdown(f"{stem}.md")
        self.to_latex(f"{stem}.tex")

    def _numbers(self) -> list[list[float]]:
        """Those of each column."""
        columns = ([row[place] for row in self.rows] for place in range(len(self.header)))
        return [[float(value) for value in column if checks.is_number(value)] for column in columns]

    def blocks(self) -> list["Block"]:
        return [self]


class Tabled(Displayed):
    """An object with several tables. Its `to_` methods are those of the one called "summary"."""

    @property
    @abstractmethod
    def tables(self) -> dict[str, Table]: ...

    def to_rows(self) -> list[dict[str, Any]]:
        return self.tables["summary"].to_rows()

    def to_csv(self, path: File = None) -> str:
        return self.tables["summary"].to_csv(path)

    def to_markdown(self, path: File = None) -> str:
        return self.tables["summary"].to_markdown(path)

    def to_latex(self, path: File = None) -> str:
        return self.tables["summary"].to_latex(path)


Block = str | Table  # An empty text is left out.


def as_text(blocks: Iterable[Block]) -> str:
    def table(rows: list[list[str]]) -> str:
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)

    return "\n\n".join(part if isinstance(part, str) else table(part) for part in _parts(blocks))


def as_html(blocks: Iterable[Block]) -> str:
    def cells(tag: str, texts: list[str]) -> str:
        return "".join(f"<{tag}>{html.escape(text)}</{tag}>" for text in texts)

    def table(rows: list[list[str]]) -> str:
        body = "".join(f"<tr>{cells('td', row)}</tr>" for row in rows[1:])
        content = f"<table><thead><tr>{cells('th', rows[0])}</tr></thead><tbody>{body}</tbody></table>"
        return f'<div class="scroll{" tall" if len(rows) > _TALL else ""}">{content}</div>'

    return "\n".join(cells("p", [part]) if isinstance(part, str) else table(part) for part in _parts(blocks))


def as_frame(rows: list[dict[str, Any]]) -> Any:
    try:
        import pandas
    except ImportError:
        raise TuningError("to_frame needs pandas: install it, or use to_rows.") from None
    return pandas.DataFrame(rows)


def _parts(blocks: Iterable[Block]) -> Iterator[str | list[list[str]]]:
    """Paragraphs, and the cells of tables."""
    for block in blocks:
        parts = [block] if isinstance(block, str) else [block.caption, block.cells(), block.note]
        yield from filter(None, parts)


def _short(value: Any, digits: int = 0) -> str:
    if isinstance(value, float):
        return figure(value, digits=digits)
    return "-" if value is None else show(value)


def _latex(value: Any, form: tuple[Any, int]) -> str:
    return latex.number(value, *form) if checks.is_number(value) else latex.text(_short(value))


def written(text: str, path: File) -> str:
    if path is not None:
        file = Path(path).expanduser()
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text, encoding="utf-8", errors="backslashreplace", newline="")
    return text
