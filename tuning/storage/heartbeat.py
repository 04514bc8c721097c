"""A script that renews a lease until its parent ends: python heartbeat.py LEASE SECONDS

It is a process, since a thread would stand still while a compiled target holds the GIL. It imports nothing of
Evotune, so that it starts at once and stays small.
"""

import itertools
import os
import sys
import threading
from contextlib import suppress


def main(lease: str, seconds: float) -> None:
    # The input ends with the parent, unless a fork of it lives on. Then the parent's id changes.
    parent, reading = os.getppid(), threading.Thread(target=os.read, args=(0, 1), daemon=True)
    reading.start()
    for beat in itertools.count(1):
        reading.join(seconds)
        if not reading.is_alive() or os.getppid() != parent:
            return
        # Closing the file is what sends the change to an NFS server. A failed beat is made up by the next.
        with suppress(OSError), open(lease, "r+b") as stream:  # noqa: PTH123
            stream.write(b"%010d" % beat)


if __name__ == "__main__":
    main(sys.argv[1], float(sys.argv[2]))
