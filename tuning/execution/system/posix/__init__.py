"""Linux and macOS."""

import sys
from typing import TYPE_CHECKING

from tuning.execution.system.posix.program import Program
from tuning.execution.system.posix.trees import Tree, await_own_end, ending, guarding_children

if TYPE_CHECKING:
    import psutil

__all__ = ["Program", "Tree", "await_own_end", "ending", "guarding_children", "memory_share"]


def memory_share(process: "psutil.Process") -> int:
    """The proportional set size, in which a page that n processes share counts 1/n. macOS lacks it."""
    return process.memory_full_info().pss if sys.platform == "linux" else process.memory_info().rss
