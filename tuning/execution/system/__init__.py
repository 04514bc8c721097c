"""All that differs between operating systems."""

from tuning.execution.system.posix import (
    Program,
    Tree,
    await_own_end,
    ending,
    guarding_children,
    memory_share,
)

__all__ = ["Program", "Tree", "await_own_end", "ending", "guarding_children", "memory_share"]
