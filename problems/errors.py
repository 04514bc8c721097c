"""What goes wrong in a user's fitness function."""

import textwrap
from typing import Any

import numpy as np


class FitnessError(Exception):
    """A fitness function raised, or returned something that is not a number.

    `solution` is what it was given. Where an algorithm was running, `run` holds its best so far.
    """

    def __init__(self, fault: str, solution: Any) -> None:
        super().__init__(fault, np.array(solution))
        self.fault, self.solution = self.args
        self.run: Any = None

    def __str__(self) -> str:
        shown = np.array2string(self.solution, separator=", ", threshold=100, max_line_width=10_000)
        fault = textwrap.shorten(self.fault, 300)  # A long error is shown whole as the cause.
        return f"The fitness function {fault} for the solution {shown}."
