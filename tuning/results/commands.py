"""The calls or commands that the advice names. They must work where the advice is read."""

from pathlib import Path


class Commands:
    """For Python. The command line has its own."""

    def test(self) -> str:
        """Tests the winner beside its simplified form and the runners-up."""
        return "result.evaluate(target)"

    def extend(self, keyword: str, amount: str) -> str:
        """Repeats the study with a larger budget. A stored one goes on from where it stopped."""
        return f"tune(..., {keyword}={amount})"

    def reuse(self, path: Path | None) -> str:
        """Starts a new study that learns from this one's tests."""
        return f"tune(..., earlier={'result' if path is None else repr(path.as_posix())})"
