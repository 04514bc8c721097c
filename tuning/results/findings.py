"""What a study's model adds to its summary, as plain text.

Fitting the model takes longer than all else in a summary. So a long stored study keeps these in a file.
"""

import dataclasses
from dataclasses import dataclass, field
from typing import Any, Literal, Self

from tuning._base.display import Block, Table

Action = Literal["test", "reuse", "extend", ""]  # a method of `Commands`


@dataclass(frozen=True)
class Findings:
    runner_up: str = ""  # a warning, if one is probably better than the winner
    mattered: tuple[str, str] = ("", "")  # in a few words, then in sentences
    next_step: tuple[Action, str] = ("", "")
    details: list[Block] = field(default_factory=list)
    top: list[Block] = field(default_factory=list)

    def dump(self) -> dict[str, Any]:
        return dataclasses.asdict(self)

    @classmethod
    def restore(cls, data: dict[str, Any]) -> Self:
        details, top = (
            [one if isinstance(one, str) else Table(**one) for one in data[key]] for key in ("details", "top")
        )
        return cls(data["runner_up"], tuple(data["mattered"]), tuple(data["next_step"]), details, top)
