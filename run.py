"""Run Evotune from a clone with only Python. The first use makes the virtual environment `.venv`.

python run.py tune          tune the paper's EA; any other `python -m experiments` command works too
python run.py test          run the tests; further arguments go to pytest
python run.py evotune ...   run the `evotune` command
"""

import compileall
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PROGRAMS = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin")


def install(extras: str) -> None:
    """Install the project, unless this very pyproject.toml has been installed with these extras."""
    stamp, wanted = ENVIRONMENT / f"installed{extras}", (ROOT / "pyproject.toml").read_bytes()
    if stamp.exists() and stamp.read_bytes() == wanted:
        return
    print("Installing into .venv; this takes a minute or two.", file=sys.stderr)
    venv.create(ENVIRONMENT, with_pip=True, symlinks=os.name != "nt")
    pip = [PROGRAMS / "python", "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    if subprocess.call([*pip, "--editable", f".{extras}"], cwd=ROOT):
        sys.exit("The installation failed; pip's message is above.")
    stamp.write_bytes(wanted)


def main(arguments: list[str]) -> int:
    if sys.version_info < (3, 11):  # noqa: UP036 (this script is what an older Python meets first)
        sys.exit("Evotune needs Python 3.11 or later.")
    install("[test]" if arguments[:1] == ["test"] else "")
    if arguments[:1] == ["test"]:
        os.chdir(ROOT)
        for package in ("tuning", "experiments"):  # Many tests start a process that imports them.
            compileall.compile_dir(package, quiet=1)
        command = [
            PROGRAMS / "python",
            "-m",
            "pytest",
            "--numprocesses=auto",
            "--dist=loadfile",
            *arguments[1:],
        ]
    elif arguments[:1] == ["evotune"]:
        command = [PROGRAMS / "evotune", *arguments[1:]]
    else:
        command = [PROGRAMS / "python", "-m", "experiments", *arguments]
    if os.name != "nt":
        os.execv(command[0], command)  # so that Ctrl-C and other signals reach the command itself
    return subprocess.call(command)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
