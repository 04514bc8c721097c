"""The runner's arguments.

irace joins everything into one line and lets a shell split it. Here the same arguments come without a shell.
"""

import re
import shlex
from collections.abc import Mapping

from tuning._base import checks
from tuning._base.errors import TuningError
from tuning._base.records import Params
from tuning._base.text import brief
from tuning.scenarios.quoting import ESCAPE, split, split_strictly
from tuning.space import numerals

DEFAULT_CMDLINE = "{configurationID} {instanceID} {seed} {instance} {bound} {targetRunnerArgs}"

_NAMES = ("configurationID", "instanceID", "seed", "instance", "bound", "targetRunnerArgs", "targetRunner")
_PLACEHOLDER = re.compile(r"\{(\w+)\}")
_ESCAPED = r"\\.|" if ESCAPE else ""
# Quoted text, an escaped character, or any other. Between single quotes a shell expands nothing.
_PIECE = re.compile(rf"""'[^']*+'|"(?:{_ESCAPED}[^"])*+"|{_ESCAPED}\{{\w+\}}|.""", re.DOTALL)


def switched(params: Params, switches: Mapping[str, str]) -> list[str]:
    """The active parameters, each value glued to its switch."""
    texts = {
        name: value if isinstance(value, str) else numerals.plain(value) for name, value in params.items()
    }
    return [
        word for name, switch in switches.items() if name in texts for word in split(switch + texts[name])
    ]


def check_cmdline(cmdline: str) -> None:
    names = _PLACEHOLDER.findall(cmdline)
    for name in names:
        if name not in _NAMES:
            raise TuningError(
                f"there is no placeholder {brief(name)}. {checks.suggestion(name[:80], _NAMES)}"
            )
    for name in ("seed", "instance", "targetRunnerArgs"):
        if name not in names:
            raise TuningError(f"it must hold {{{name}}}.")
    for match in _PIECE.finditer(cmdline):
        piece = match[0]
        if piece in ("'", '"', ESCAPE):
            raise TuningError(f"the {piece} in {brief(cmdline)} is not closed.")
        if piece in "|&;<>()$`*~" or (piece[0] == '"' and re.search(r"[$`]", piece)):
            raise TuningError(
                f"{brief(piece)} needs a shell, and Evotune uses none. Move it into the runner or, to pass "
                "it on as text, put it between single quotes."
            )


def fill(cmdline: str, values: Mapping[str, list[str]]) -> list[str]:
    """The words of a checked `targetCmdline`. Between quotes, a placeholder's words stay one argument."""

    def filled(match: re.Match[str]) -> str:
        piece, quote = match[0], match[0][0]
        if quote not in "'\"":
            return _PLACEHOLDER.sub(lambda name: shlex.join(values[name[1]]), piece)
        return _PLACEHOLDER.sub(lambda name: quote + shlex.quote(" ".join(values[name[1]])) + quote, piece)

    return split_strictly(_PIECE.sub(filled, cmdline))
