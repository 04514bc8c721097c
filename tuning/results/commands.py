"""The calls or commands that the advice names. They must work where the advice is read."""

from collections.abc import Mapping
from pathlib import Path

from tuning._base.files import unused_beside


class Commands:
    """For Python, where `...` stands for the study's other arguments. The command line has its own."""

    folder = "the folder in which tune was called"  # where the target runs

    def test(self) -> str:
        """Tests the winner beside its simplified form and the runners-up."""
        return "result.evaluate(target)"

    def extend(self, budgets: Mapping[str, float]) -> str:
        """Repeats the study with larger budgets. A stored one goes on from where it stopped."""
        return f"tune(..., {', '.join(f'{name}={amount}' for name, amount in budgets.items())})"

    def reuse(self, path: Path | None) -> str:
        """Starts a new study that learns from this one's tests."""
        return (
            f"tune(..., earlier=result{'' if path is None else f', path={unused_beside(path).as_posix()!r}'})"
        )
