"""A table of plain values, and the formats in which it leaves. In each of them, text stays text."""

import io
import re
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from tuning._base import checks
from tuning._base.files import write_csv
from tuning._base.text import Block, Displayed, Rows, digits_apart, figure, show
from tuning.comparison import latex

File = str | PathLike[str] | None

_MARKDOWN = re.compile(r"[\\`*\[\]<>|&$~]|(?<![^\W_])_|_(?![^\W_])")  # an underscore inside a word is safe


@dataclass(frozen=True, repr=False)
class Table(Displayed):
    """Each `to_` method returns its text, and writes it to `path` if given one."""

    caption: str
    header: list[str]
    rows: list[list[Any]]  # None where there is no figure
    note: str = ""  # explains columns, below the table

    def to_rows(self) -> list[dict[str, Any]]:
        return [dict(zip(self.header, row, strict=True)) for row in self.rows]

    def cells(self) -> Rows:
        """The header and the rows as short texts, with enough digits to tell a column's numbers apart."""
        digits = [digits_apart(column) for column in self._numbers()]
        return [list(map(_short, row, digits)) for row in (self.header, *self.rows)]

    def to_csv(self, path: File = None) -> str:
        write_csv(text := io.StringIO(newline=""), self.header, self.rows)
        return _written(text.getvalue(), path)

    def to_markdown(self, path: File = None) -> str:
        header, *rows = ([_MARKDOWN.sub(r"\\\g<0>", cell) for cell in row] for row in self.cells())
        rule = ["--:" if numbers else "---" for numbers in self._numbers()]
        return _written("".join(f"| {' | '.join(row)} |\n" for row in (header, rule, *rows)), path)

    def to_latex(self, path: File = None) -> str:
        """A tabular that needs no package. The numbers of a column share their number of decimals."""
        formats = [(latex.decimals(column), digits_apart(column)) for column in self._numbers()]
        cells = [
            [
                latex.number(value, *form) if checks.is_number(value) else latex.text(_short(value))
                for value, form in zip(row, formats, strict=True)
            ]
            for row in self.rows
        ]
        header, *rows = (" & ".join(row) + r" \\" for row in (map(latex.text, self.cells()[0]), *cells))
        columns = "".join("r" if numbers else "l" for numbers in self._numbers())
        lines = [rf"\begin{{tabular}}{{{columns}}}", r"\hline", header, r"\hline", *rows, r"\hline"]
        return _written("\n".join([*lines, r"\end{tabular}", ""]), path)

    def save(self, stem: str | PathLike[str]) -> None:
        """Write `stem.csv`, `stem.md` and `stem.tex`."""
        self.to_csv(f"{stem}.csv")
        self.to_markdown(f"{stem}.md")
        self.to_latex(f"{stem}.tex")

    def _numbers(self) -> list[list[float]]:
        """Those of each column."""
        columns = ([row[place] for row in self.rows] for place in range(len(self.header)))
        return [[float(value) for value in column if checks.is_number(value)] for column in columns]

    def blocks(self) -> list[Block]:
        return [self.caption, self.cells(), *filter(None, [self.note])]


def _short(value: Any, digits: int = 0) -> str:
    if isinstance(value, float):
        return figure(value, digits=digits)
    return "-" if value is None else show(value)


def _written(text: str, path: File) -> str:
    if path is not None:
        file = Path(path).expanduser()
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text, encoding="utf-8", errors="backslashreplace", newline="")
    return text
