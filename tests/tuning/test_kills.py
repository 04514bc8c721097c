import subprocess
import sys

import pytest


@pytest.mark.skipif(sys.platform == "win32", reason="needs fork and SIGKILL")
def test_killed_studies_end_as_if_never_interrupted():
    command = [sys.executable, "-m", "experiments", "bench", "kills", "--kills", "2"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "2 kills" in done.stdout
