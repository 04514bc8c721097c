"""A small process that starts programs for Evotune, one at a time, and says how each ended.

The peak memory that the system reports for a program is never below that of the process that it was forked
from. So programs are forked from this script, which imports next to nothing, and nothing of Evotune.

Its standard input is a socket. A request is one byte with three files attached (the program's standard
output, its standard error and a pipe for the report), then a marshalled (arguments, folder, environment).

    in the pipe      (id, start, CPU seconds before the start), then (errno, text, file) if it cannot start
    in the socket    END: id, return code, time of the end, CPU seconds and ru_maxrss
"""

import marshal
import os
import signal
import socket
import struct
import time

END = struct.Struct("qqddq")


def _become_program(owner: socket.socket, launcher: int) -> None:
    _, (stdout, stderr, report), _, _ = socket.recv_fds(owner, 1, 3)
    arguments, folder, environment = marshal.load(owner.makefile("rb"))
    if os.getppid() != launcher:  # It was killed, so nobody would tell how the program ends.
        return
    os.setpgid(0, 0)
    os.dup2(stdout, 1)
    os.dup2(stderr, 2)
    for file in (stdout, stderr, report):
        os.set_inheritable(file, False)
    # Searching the PATH is no part of the program's time.
    places = [] if b"/" in arguments[0] else map(os.fsencode, os.get_exec_path(environment))
    paths = (os.path.join(folder, place, arguments[0]) for place in places)  # noqa: PTH118
    found = next((path for path in paths if os.access(path, os.X_OK) and os.path.isfile(path)), None)  # noqa: PTH113
    os.write(report, marshal.dumps((os.getpid(), time.perf_counter(), time.process_time())))
    name = folder
    try:
        os.chdir(folder)
        name = arguments[0]
        os.execvpe(found or name, arguments, environment)
    except (OSError, ValueError) as error:
        os.write(report, marshal.dumps((getattr(error, "errno", None), str(error.args[-1]), name)))


def _serve() -> None:
    owner = socket.socket(fileno=os.dup(0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    # Programs would inherit that these are ignored. SIGPIPE also ends this process once its owner has gone.
    for number in (signal.SIGCHLD, signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.get_exec_path()  # Its import would otherwise be repeated in every child.
    launcher = os.getpid()
    while True:
        if not (pid := os.fork()):  # ahead of the request, which then need not wait for it
            try:
                _become_program(owner, launcher)
            finally:
                os._exit(127)
        _, status, usage = os.wait4(pid, 0)
        code, cpu = os.waitstatus_to_exitcode(status), usage.ru_utime + usage.ru_stime
        owner.sendall(END.pack(pid, code, time.perf_counter(), cpu, usage.ru_maxrss))


if __name__ == "__main__":
    _serve()
