"""Programs as targets."""

from tuning.programs.command import Command

__all__ = ["Command"]
