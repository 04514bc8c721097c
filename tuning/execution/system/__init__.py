"""All that differs between operating systems. `posix` and `windows` both have these parts.

`trees`: processes and their descendants.

    Tree                A process and all that it starts. Start it with `environment` and pass its id to
                        `started`; `kill` ends them all. A guarded tree also dies with this process.
    guarding_children   Within it, this process's new children die if it is interrupted or killed.
    holding_ctrl_c      Start a worker within it, which then calls `detach`: Ctrl-C stops the study alone.
    has_vanished        Whether a child has ended and its return code is lost.
    ending              How a process ended, in words.
    await_own_end       Pauses if a process may have been ended with the whole job, so that our own end comes
                        first. A scheduler or a shutdown ends processes in any order, and a test that it cut
                        off has not failed.

`program`: one run of a program.

    Program             Its two streams go to `readers`. `wait` sets `status` and `end` once it has ended, and
                        `poll` gives its living processes. `cpu` is the time of all, and `largest` the highest
                        peak memory of any one. Both are final after `close`, which kills what is left.
    memory_share        The bytes to count for one of several processes.

`commands`: command lines.

    find_program        The file that a command's first word runs, or None.
    why_not_runnable    What is wrong with a file that `find_program` passes over.
    check_arguments     Refuses arguments that would not arrive unchanged.
    is_executable       Whether a file is a program.
    join, for_shell     Text to paste into sh or, on Windows, into cmd.exe.
"""

import sys

if sys.platform == "win32":
    from tuning.execution.system.windows import commands, program, trees
else:
    from tuning.execution.system.posix import commands, program, trees

__all__ = ["commands", "program", "trees"]
