"""The append-only JSON Lines file that holds a study. docs/reference/journal.md gives the format."""

import io
import json
import math
import os
import shutil
import time
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from os import PathLike
from pathlib import Path
from typing import Any

from tuning._base.errors import TuningError
from tuning.core.history import Event
from tuning.storage import migration
from tuning.storage.lock import Lock

FORMAT = 2
FILE_NAME = "journal.jsonl"
ORIGINAL_NAME = "journal.format-1.jsonl"
ABANDONED_NAME = "journal.abandoned.jsonl"
REQUEST_NAME = "finish"  # an empty file, by which another process asks a running study to wind up

_SYNC_SECONDS = 0.5  # a record reaches the system at once, and the disk unless another just did
_SEAL = b',"crc":"%08x"}'
_encode = json.JSONEncoder(separators=(",", ":")).encode


def folder_of(path: str | PathLike[str]) -> Path:
    if not isinstance(path, str | PathLike) or not str(path):
        raise TuningError(f"path must name a folder, not {path!r}.")
    return Path(path).expanduser().absolute()


def exists(path: str | PathLike[str]) -> bool:
    """Whether a study is stored there."""
    file = folder_of(path) / FILE_NAME
    return os.path.isfile(file) and file.stat().st_size > 0  # noqa: PTH113 (Path.is_file raises on a long name)


def ask_to_finish(folder: Path) -> bool:
    """Ask the study that runs in `folder` to wind up. False if none is running."""
    lock = _acquired(folder)
    if lock is None:
        (folder / REQUEST_NAME).touch()
    else:
        lock.release()
    return lock is None


def _acquired(folder: Path, patience: float = 0) -> Lock | None:
    try:
        return lock if (lock := Lock(folder)).acquire(patience) else None
    except OSError as error:
        raise TuningError(f"Cannot write to the study's folder {folder}: {error.strerror}.") from error


class Reader:
    """Yields a journal's header, then its events. A last line that was cut off is left out.

    A study of format 1 comes as if it had format 2.
    """

    def __init__(self, folder: Path) -> None:
        self.file = folder / FILE_NAME
        self.line = self.size = 0  # the line being read, and the bytes in whole lines so far
        self._last = b""
        self.is_outdated = False

    def __iter__(self) -> Iterator[Event]:
        header = next(self._lines(), {})
        self.is_outdated = header.get("event") == "study" and header.get("format") == 1
        return migration.study(header, self._lines) if self.is_outdated else self._lines()

    def untranslated(self) -> Iterator[Event]:
        """The events in the file's own format, without the values of `env` that format 1 stored."""
        return migration.without_secrets(self._lines())

    def _lines(self) -> Iterator[Event]:
        self.line, self.size, self._last = 0, 0, b""
        return self.read_on()

    def can_read_on(self) -> bool:
        """Whether the last line that was read still stands in its place, so that it is the same journal."""
        with suppress(OSError), self.file.open("rb") as stream:
            stream.seek(self.size - len(self._last))
            return stream.read(len(self._last)) == self._last and not self.is_outdated
        return False

    def read_on(self) -> Iterator[Event]:
        """The events after those that have been read."""
        try:
            with self.file.open("rb") as stream:
                stream.seek(self.size)
                for text in stream:
                    self.line += 1
                    if b"\r" in text.rstrip():  # or all its records would pass for one line, cut off
                        raise self.damage("it holds a carriage return; save the file with LF line ends")
                    if not text.endswith(b"\n"):
                        self.line -= 1
                        return
                    self.size, self._last = self.size + len(text), text
                    if text := text.strip().removeprefix(b"\xef\xbb\xbf"):
                        yield self._parse(text)
        except OSError as error:
            raise TuningError(f"Cannot read {self.file}: {error.strerror}.") from error

    def _parse(self, text: bytes) -> Event:
        try:
            event = json.loads(text)
            version = event.get("format", FORMAT)
        except (ValueError, AttributeError, RecursionError):
            raise self.damage("it is not a JSON object") from None
        if version not in (1, FORMAT):
            raise TuningError(
                f"{self.file} has format version {version!r}, but this Evotune reads 1 and {FORMAT}. "
                "If it comes from a newer Evotune, upgrade. The file is untouched."
            )
        body = text[: -len(_SEAL % 0)]
        if text != body + _SEAL % zlib.crc32(body):
            raise self.damage("its checksum does not match")
        del event["crc"]
        return event

    def damage(self, cause: str) -> TuningError:
        return TuningError(
            f"Line {self.line} of {self.file} is damaged: {cause}. The file is untouched. Restore it from a "
            "backup, or delete that line and all after it to go on from there."
        )


class Journal:
    """The one writer of a study's folder. It takes the lock at once, and touches the file only to append.

    It waits up to `patience` seconds for a lock that another process holds.
    """

    def __init__(self, path: str | PathLike[str], patience: float = 0) -> None:
        self.folder = folder_of(path)
        self.reader = Reader(self.folder)
        self.writable = True
        self._stream: io.FileIO | None = None
        self._synced = -math.inf
        self._new_folders = [one for one in (self.folder, *self.folder.parents) if not os.path.isdir(one)]  # noqa: PTH112
        if (lock := _acquired(self.folder, patience)) is None:
            raise TuningError(f"Another study is running in {self.folder}. To look at it, use load().")
        self._lock = lock
        (self.folder / REQUEST_NAME).unlink(missing_ok=True)  # It was meant for an earlier run.

    @property
    def is_asked_to_finish(self) -> bool:
        return (self.folder / REQUEST_NAME).exists()

    def start(self, settings: dict[str, Any]) -> None:
        from importlib.metadata import version

        self.append({"event": "study", "format": FORMAT, "evotune": version("evotune"), **settings})

    def set_aside(self) -> None:
        """Make way for a new study in this folder."""
        try:
            self.reader.file.replace(self.folder / ABANDONED_NAME)
        except OSError as error:
            raise self._unwritable(error) from error
        self.reader = Reader(self.folder)

    def append(self, event: Event) -> None:
        if not self.writable:
            raise TuningError(f"The study in {self.folder} is closed. Open it again to go on.")
        line = _sealed(event)
        self.writable = False  # whatever stops this write, nothing may follow half a line
        try:
            self._require_lock()
            self._stream = self._stream or self._open()
            while line:
                line = line[self._stream.write(line) :]
            if time.monotonic() - self._synced > _SYNC_SECONDS:
                os.fsync(self._stream.fileno())
                self._synced = time.monotonic()
        except OSError as error:
            raise self._unwritable(error) from error
        self.writable = True

    def close(self) -> None:
        stream, self._stream, self.writable = self._stream, None, False
        try:
            if stream is not None:
                with stream:
                    os.fsync(stream.fileno())
        except OSError as error:
            raise self._unwritable(error) from error
        finally:
            self._lock.release()

    def _open(self) -> io.FileIO:
        reader, is_new = self.reader, not self.reader.file.exists()
        if reader.is_outdated:  # A kill leaves one format or the other.
            self._replace(self.folder / ORIGINAL_NAME, map(_sealed, reader.untranslated()))
            self._replace(reader.file, map(_sealed, reader))
            reader.size, reader.is_outdated = reader.file.stat().st_size, False
        elif self._lock.can_expire and not is_new:
            # An earlier holder may be suspended just before a write. That must go to a file without a name.
            self._replace(reader.file, [reader.file.read_bytes()])
        with ExitStack() as stack:
            stream = stack.enter_context(reader.file.open("ab", buffering=0))
            self._require_lock()  # or the file may be that of the next holder
            stream.truncate(reader.size)
            for folder in {self.folder, *(new.parent for new in self._new_folders)}:
                _sync(folder)
            stack.pop_all()
        return stream

    def _replace(self, file: Path, lines: Iterable[bytes]) -> None:
        """Write a file in one step, with the journal's permissions."""
        draft = self._lock.draft
        try:
            with draft.open("wb") as stream:
                shutil.copymode(self.reader.file, draft)
                stream.writelines(lines)
                stream.flush()
                os.fsync(stream.fileno())
            self._require_lock()
            draft.replace(file)
        finally:
            draft.unlink(missing_ok=True)

    def _require_lock(self) -> None:
        if self._lock.is_lost:
            raise TuningError(
                f"This process no longer holds the study in {self.folder}, so it stops. Another has taken "
                "the study over, as happens while a job is suspended. The recorded tests are safe."
            )

    def _unwritable(self, error: OSError) -> TuningError:
        return TuningError(
            f"Cannot write to {self.reader.file}: {error.strerror}. The recorded tests are safe. "
            "Make room or mend the permissions, then start the study again to resume it."
        )


def _sealed(event: Event) -> bytes:
    body = _encode(event).encode()[:-1]
    return body + _SEAL % zlib.crc32(body) + b"\n"


def _sync(folder: Path) -> None:
    """Put a folder's names on the disk, or a power cut could lose a new file with all its synced records."""
    with suppress(OSError):  # Windows and some network file systems refuse, and have no need of it.
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
