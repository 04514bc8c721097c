from pathlib import Path

import pytest

from tests.cli.conftest import evotune  # noqa: F401
from tests.execution.support import WINDOWS
from tests.irace.conftest import write  # noqa: F401

RUNTIME = "run_obj = runtime\ncutoff_time = 5\n"
QUALITY = "run_obj = quality\n"
LABEL = "Result of this algorithm run: "
CORPUS = Path(__file__).parents[3] / "shared" / "smac" / "corpus"


@pytest.fixture
def folder(tmp_path, write, monkeypatch):  # noqa: F811
    """Writes a small scenario with further lines. Its wrapper logs its arguments, then runs `answer`."""
    if WINDOWS:
        pytest.skip("the wrapper needs sh")
    monkeypatch.chdir(tmp_path)

    def folder(
        lines=RUNTIME,
        answer=f"echo '{LABEL}SAT, 1.5, 0, 7, 42'",
        parameters="x [0, 1] [0.5]\nmode {a, b} [a]\nn [1, 9] [3]i\nn | mode in {b}",
        instances="a\nb",
    ):
        write("params.pcs", parameters)
        write("train.txt", instances)
        write("wrapper", f'#!/bin/sh\necho "$@" >> calls\n{answer}\n', True)
        usual = "algo = ./wrapper\nparamfile = params.pcs\ninstance_file = train.txt\ndeterministic = 0\n"
        return write("scenario.txt", f"{usual}runcount_limit = 30\n{lines}\n")

    return folder
