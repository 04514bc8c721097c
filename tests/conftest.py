import os
import signal
import sys
from pathlib import Path

# Test processes already fill the cores, and the matrices are small.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

from hypothesis import settings

from tests.browser import browse, browser  # noqa: F401 (fixtures)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

if sys.platform == "win32":
    import _winapi

    vars(_winapi).pop("CopyFile2", None)  # Wine 8 lacks it, and shutil can do without.
    # Many tests tune `echo`, which is no program there.
    os.environ["PATH"] = f"{Path(__file__).with_name('windows')}{os.pathsep}{os.environ['PATH']}"

# A shell starts background jobs with Ctrl-C ignored, and several tests send one.
signal.signal(signal.SIGINT, signal.default_int_handler)
