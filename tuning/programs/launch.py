"""Runs a program once, and leaves none of its processes behind."""

import os
import selectors
import subprocess
import threading
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from tuning.execution.resources import is_shortage, own_work, resource_error
from tuning.execution.trees import Tree
from tuning.programs.output import Capture

_CHUNK = 2**20  # bytes; no less than a pipe holds


def launch(
    arguments: Sequence[str],
    *,
    folder: Path,
    environment: Mapping[str, str],
    timeout: float,
    stdout: Capture,
    stderr: Capture,
    guarded: bool,
) -> tuple[int | None, float]:
    """Give the program's return code, or None at the timeout, and the seconds that it ran.

    An OSError says that something is wrong with the program. Evotune's own troubles raise a ResourceError.
    """
    with own_work("start the process that guards the program"):
        tree = Tree(guarded=guarded)
    try:
        start = time.perf_counter()
        process = subprocess.Popen(
            arguments,
            cwd=folder,
            env={**os.environ, "PWD": str(folder), **environment, **tree.environment},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            process_group=0,
        )
    except BaseException as error:
        tree.kill(search=False)
        if is_shortage(error):
            raise resource_error("start the program", error) from error
        raise
    # Unlike the default selector, this one needs no file of its own, so nothing fails before the `try`.
    with own_work("follow the program"), process, selectors.PollSelector() as streams:
        try:
            tree.started(process.pid)
            for pipe, capture in ((process.stdout, stdout), (process.stderr, stderr)):
                assert pipe is not None
                streams.register(pipe, selectors.EVENT_READ, capture)
            end = _follow(process, streams, start + timeout)
            seconds = (end or time.perf_counter()) - start
            for _ in range(2):  # what is left in the pipes, then their ends
                _copy(streams, 0)
        finally:
            # A pipe that is still open shows a descendant, which may have left the process group.
            tree.kill(search=guarded or process.returncode is None or bool(streams.get_map()))
    return (process.returncode if end else None), seconds


def _follow(
    process: subprocess.Popen[bytes], streams: selectors.BaseSelector, deadline: float
) -> float | None:
    """Copy output until the program ends, and give that moment. Its children may keep the pipes open."""
    ends: list[float] = []

    def wait() -> None:
        process.wait()
        ends.append(time.perf_counter())

    waiter = threading.Thread(target=wait, daemon=True)
    waiter.start()
    while not ends and (left := deadline - time.perf_counter()) > 0:
        if streams.get_map():
            _copy(streams, min(left, 0.05))
        else:
            waiter.join(min(left, 60))
    return ends[0] if ends else None


def _copy(streams: selectors.BaseSelector, patience: float) -> None:
    for key, _ in streams.select(patience):
        if data := os.read(key.fd, _CHUNK):
            key.data.write(data)
        else:
            streams.unregister(key.fileobj)
