import os
import re
import subprocess
import sys
from contextlib import suppress

import pytest

pty = pytest.importorskip("pty")

SCRIPT = """
import os, sys, time
from tuning import estimate

def target(params, seed):
    print("[/tmp/x.cnf] [bold]:smile:", end="", flush=True)
    time.sleep(0.15)
    print("|[/]", end="", file=sys.stderr, flush=True)
    sys.stdout.buffer.write(b"|bytes")
    sys.stdout.buffer.flush()
    os.write(sys.stdout.fileno(), b"|raw\\\\\\n")
    return 2

print("mean", estimate(target, {}, tests=4).mean)
"""


def test_on_a_terminal_the_target_s_output_is_unchanged_and_the_bar_keeps_to_its_rows():
    ours, theirs = pty.openpty()
    environment = os.environ | {"TERM": "xterm", "LINES": "20", "COLUMNS": "70"}
    printed = b""
    with subprocess.Popen([sys.executable, "-c", SCRIPT], stdout=theirs, stderr=theirs, env=environment):
        os.close(theirs)
        with suppress(OSError), os.fdopen(ours, "rb", buffering=0) as terminal:
            while chunk := terminal.read(4096):
                printed += chunk
    text = printed.decode()
    ours = re.findall(r"\x1b7(.*?)\x1b8", text)  # between saving the cursor and putting it back
    assert any("tests" in codes and codes.startswith("\x1b[1;17r") for codes in ours)
    assert set(re.findall(r"\x1b\[(\d+);1H", text)) == {"18", "19", "20"} and ours[-1].startswith("\x1b[r")
    rest = re.sub(r"\x1b7.*?\x1b8", "", text).partition("\x1b[3A")[2]
    assert rest == "[/tmp/x.cnf] [bold]:smile:|[/]|bytes|raw\\\r\n" * 4 + "mean 2.0\r\n"
