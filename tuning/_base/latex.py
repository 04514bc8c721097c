"""Text and numbers for a LaTeX table that compiles without any package.

Only glyphs of the Computer Modern text and mathematics fonts are used. Others, such as those of the T1 and
TS1 encodings, become Type 3 bitmaps on many installations, and publishers reject those.
"""

import math
import re
import statistics
import unicodedata
from collections.abc import Sequence
from itertools import pairwise

from tuning._base.text import digits_apart

_SIGNS = {sign: "\\" + sign for sign in "&%#_"} | {
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "[": "{[}",  # after a row's end, this and the star would be read as options
    "*": "{*}",
    '"': r"\texttt{\char34}",  # the text font has only curly quotes
    "`": r"\texttt{\char18}",
    "'": r"\texttt{\char13}",
    "…": r"\ldots{}",
}
_COMMANDS = r"""
    $=\mathdollar \=\backslash {=\{ }=\} <=< >=> |=| ≤=\leq ≥=\geq ≠=\neq ≈=\approx ±=\pm ×=\times ÷=\div
    ·=\cdot −=- ∞=\infty √=\surd ∑=\sum ∈=\in →=\to ←=\gets °=^\circ ¹=^1 ²=^2 ³=^3 µ=\mu
    α=\alpha β=\beta γ=\gamma δ=\delta ε=\varepsilon ϵ=\epsilon ζ=\zeta η=\eta θ=\theta ι=\iota κ=\kappa
    λ=\lambda μ=\mu ν=\nu ξ=\xi ο=o π=\pi ρ=\rho σ=\sigma ς=\varsigma τ=\tau υ=\upsilon φ=\varphi ϕ=\phi
    χ=\chi ψ=\psi ω=\omega Γ=\Gamma Δ=\Delta Θ=\Theta Λ=\Lambda Ξ=\Xi Π=\Pi Σ=\Sigma Υ=\Upsilon Φ=\Phi
    Ψ=\Psi Ω=\Omega
"""  # noqa: RUF001
_MATHEMATICS = {pair[0]: pair[2:] for pair in _COMMANDS.split()}
# What LaTeX itself reads in its default font encoding, besides ASCII: these, and letters with these accents.
_LETTERS = "ßæÆœŒøØłŁı–—‘’“”¡¿"  # noqa: RUF001
_ACCENTS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327",
        "`'^~=u.\"rHvc",
        strict=True,
    )
)

_MOST_DECIMALS = 6
_LARGEST = 1e7  # from which a number is written with a power of ten


def text(cell: str) -> str:
    """A line of text that appears as typed."""
    cell = re.sub(r"(?<=\w)'(?=s\b)", "\u2019", cell)  # a possessive, as in Holm's
    escaped = "".join(map(_character, unicodedata.normalize("NFC", cell)))
    return re.sub(r"-(?=-)", "-{}", escaped)  # or TeX would join the hyphens into a dash


def _character(sign: str) -> str:
    if sign in _MATHEMATICS:
        return f"${{{_MATHEMATICS[sign]}}}$"
    if sign.isascii() or sign in _SIGNS or sign in _LETTERS:
        return _SIGNS.get(sign, sign)
    letter, *accents = list(unicodedata.normalize("NFD", sign))
    if letter.isascii() and len(accents) == 1 and accents[0] in _ACCENTS:
        base = r"\i" if letter == "i" else letter
        return rf"\{_ACCENTS[accents[0]]}{{{base}}}"
    # XeLaTeX and LuaLaTeX take any script. pdfLaTeX would stop, so it prints the character's number.
    return rf"\ifdefined\Umathchar {sign}\else{{[U+{ord(sign):04X}]}}\fi{{}}"


def decimals(column: Sequence[float]) -> int:
    """One number of decimals for a whole column, so that its decimal points line up.

    It gives a typical entry four significant digits and the smallest two, less zeros that all would end in.
    It also shows the first digit of each difference.
    """
    sizes = [abs(value) for value in column if 10 ** (1 - _MOST_DECIMALS) <= abs(value) < _LARGEST]
    if not sizes:
        return 0
    typical, smallest = (math.floor(math.log10(size)) for size in (statistics.median(sizes), min(sizes)))
    most = min(_MOST_DECIMALS, max(0, 3 - typical, 1 - smallest))
    for smaller, larger in pairwise(sorted(sizes)):
        most = max(most, digits_apart([smaller, larger]) - 1 - math.floor(math.log10(larger)))
    return next(n for n in range(most + 1) if all(round(size, n) == round(size, most) for size in sizes))


def number(value: float, places: int, digits: int) -> str:
    """With `places` decimals or, beside a power of ten, with three or more significant `digits`."""
    if not math.isfinite(value):
        return "-" if math.isnan(value) else r"$-\infty$" if value < 0 else r"$\infty$"
    if value == 0 or 10 ** (1 - _MOST_DECIMALS) <= abs(value) < _LARGEST:
        return f"${value:.{places}f}$"
    factor, power = f"{value:.{max(3, digits) - 1}e}".split("e")
    return rf"${factor} \times 10^{{{int(power)}}}$"
