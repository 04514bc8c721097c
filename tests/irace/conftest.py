import re
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.cli.conftest import evotune  # noqa: F401
from tests.execution.support import WINDOWS

_ECHO = """#!python
import sys
print("".join(f"[{word}]" for word in sys.argv[1:]), file=open("calls", "a"), flush=True)
print(*(sys.argv[int(word[1])] if word[0] == "$" else word for word in "ANSWER".split()))
"""


@pytest.fixture(scope="session")
def shared():
    """Public irace files with irace's own reading of them. They are not part of the project."""
    folder = Path(__file__).parents[3] / "shared" / "irace"
    if not folder.is_dir():
        pytest.skip("the irace corpus is not here")
    return folder


@pytest.fixture(scope="session")
def rscript():
    found = shutil.which("Rscript")
    if not found or subprocess.run([found, "-e", "find.package('irace')"], capture_output=True).returncode:
        pytest.skip("R with irace is not on the PATH")
    return found


@pytest.fixture
def write(tmp_path):
    def write(name, text, executable=False):
        file = tmp_path / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(text.encode())
        file.chmod(0o755 if executable else 0o644)
        return file

    return write


@pytest.fixture
def folder(tmp_path, write):
    """Writes a small scenario with further lines. Its runner logs its arguments, then runs `answer`."""

    def folder(
        lines="", answer="echo 1.5", parameters='x "--x " r (0, 1)\nn "-n" i (1, 9)', instances="a\nb"
    ):
        write("parameters.txt", parameters)
        write("instances.txt", instances)
        if not WINDOWS:
            write(
                "target-runner", f"#!/bin/sh\nprintf '[%s]' \"$@\" >> calls; echo >> calls\n{answer}\n", True
            )
        elif re.fullmatch(r"echo( [-\w.,]+| \$\d)+", answer):
            write("target-runner", _ECHO.replace("ANSWER", answer.removeprefix("echo ")))
        else:
            pytest.skip("the runner needs sh")
        return write("scenario.txt", f'maxExperiments = 30\ntrainInstancesFile = "instances.txt"\n{lines}\n')

    return folder
