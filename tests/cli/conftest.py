import sys
from types import SimpleNamespace

import pytest

from tuning.cli import main


@pytest.fixture
def evotune(tmp_path, monkeypatch, capsys):
    """Runs the command in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))

    def run(*arguments, status=0):
        with pytest.raises(SystemExit) as ending:
            main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        assert ending.value.code == status, err
        return SimpleNamespace(out=out, err=err)

    return run
