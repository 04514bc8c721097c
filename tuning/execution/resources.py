"""Troubles of Evotune or of the machine. They stop the study, and no test is blamed for them."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager

from tuning._base.errors import TuningError

_SHORTAGES = (errno.EMFILE, errno.ENFILE, errno.ENOMEM, errno.EAGAIN, errno.ENOSPC, errno.ENOBUFS)
_WINDOWS_SHORTAGES = (14, 1450, 1455)  # ERROR_OUTOFMEMORY, ERROR_NO_SYSTEM_RESOURCES, ERROR_COMMITMENT_LIMIT


class ResourceError(TuningError):
    """Evotune lacks something that it needs to run a test, so the test has no outcome."""


def is_shortage(error: BaseException) -> bool:
    """Whether the machine has run out of open files, memory, processes or disk space."""
    windows_code = getattr(error, "winerror", None)
    return isinstance(error, OSError) and (error.errno in _SHORTAGES or windows_code in _WINDOWS_SHORTAGES)


def resource_error(action: str, error: BaseException) -> ResourceError:
    return ResourceError(
        f"Evotune cannot {action}: {str(error) or 'out of memory'}. This is no failure of the target, and "
        "the test is not recorded. Free the resource, raise its limit (ulimit) or use fewer workers."
    )


@contextmanager
def own_work(action: str) -> Iterator[None]:
    """For Evotune's own use of files, pipes, memory and threads."""
    try:
        yield
    except (OSError, MemoryError, RuntimeError) as error:  # The last is "can't start new thread".
        raise resource_error(action, error) from error
