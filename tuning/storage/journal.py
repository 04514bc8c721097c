"""The append-only JSON Lines file that holds a study. docs/journal.md gives the format."""

import io
import json
import os
import shutil
import time
import zlib
from collections.abc import Iterable, Iterator
from os import PathLike
from pathlib import Path
from typing import Any

from tuning._base.errors import TuningError
from tuning.core.history import Event
from tuning.storage import migration

FORMAT = 2
FILE_NAME = "journal.jsonl"
ORIGINAL_NAME = "journal.format-1.jsonl"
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
    import filelock

    try:
        with filelock.FileLock(folder / "lock", timeout=0):
            return False
    except filelock.Timeout:
        (folder / REQUEST_NAME).touch()
        return True


class Reader:
    """Yields a journal's header, then its events. A last line that was cut off is left out.

    A study of format 1 comes as if it had format 2.
    """

    def __init__(self, folder: Path) -> None:
        self.file = folder / FILE_NAME
        self.line = self.size = 0  # the line being read, and the bytes in whole lines so far
        self.is_outdated = False

    def __iter__(self) -> Iterator[Event]:
        header = next(self._lines(), {})
        self.is_outdated = header.get("event") == "study" and header.get("format") == 1
        return migration.study(header, self._lines) if self.is_outdated else self._lines()

    def _lines(self) -> Iterator[Event]:
        self.line = self.size = 0
        try:
            with self.file.open("rb") as stream:
                for text in stream:
                    self.line += 1
                    if b"\r" in text.rstrip():  # or all its records would pass for one line, cut off
                        raise self.damage("it holds a carriage return; save the file with LF line ends")
                    if not text.endswith(b"\n"):
                        return
                    self.size += len(text)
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
        import filelock

        self.folder = folder_of(path)
        self.reader = Reader(self.folder)
        self.writable = True
        self._stream: io.FileIO | None = None
        self._synced = time.monotonic()
        self._lock = filelock.FileLock(self.folder / "lock", timeout=patience, thread_local=False)
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            self._lock.acquire()
            (self.folder / REQUEST_NAME).unlink(missing_ok=True)  # It was meant for an earlier run.
        except filelock.Timeout:
            raise TuningError(
                f"Another study is running in {self.folder}. To look at it, use load()."
            ) from None
        except OSError as error:
            raise TuningError(
                f"Cannot write to the study's folder {self.folder}: {error.strerror}."
            ) from error

    @property
    def is_asked_to_finish(self) -> bool:
        return (self.folder / REQUEST_NAME).exists()

    def start(self, setup: dict[str, Any]) -> None:
        from importlib.metadata import version

        self.append({"event": "study", "format": FORMAT, "evotune": version("evotune"), **setup})

    def append(self, event: Event) -> None:
        if not self.writable:
            raise TuningError(f"The study in {self.folder} is closed. Open it again to go on.")
        line = _sealed(event)
        self.writable = False  # whatever stops this write, nothing may follow half a line
        try:
            if self._stream is None:
                if self.reader.is_outdated:
                    self._migrate()
                self._stream = self.reader.file.open("ab", buffering=0)
                self._stream.truncate(self.reader.size)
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

    def _migrate(self) -> None:
        """Keep a copy of the original, then replace it in one step. A kill leaves one format or the other."""
        file, draft = self.reader.file, self.folder / "journal.draft"
        with file.open("rb") as original:
            _write_whole(draft, original, self.folder / ORIGINAL_NAME, file)
        _write_whole(draft, map(_sealed, self.reader), file, file)
        self.reader.size, self.reader.is_outdated = file.stat().st_size, False

    def _unwritable(self, error: OSError) -> TuningError:
        return TuningError(
            f"Cannot write to {self.reader.file}: {error.strerror}. The recorded tests are safe. "
            "Make room or mend the permissions, then start the study again to resume it."
        )


def _sealed(event: Event) -> bytes:
    body = _encode(event).encode()[:-1]
    return body + _SEAL % zlib.crc32(body) + b"\n"


def _write_whole(draft: Path, lines: Iterable[bytes], file: Path, permissions: Path) -> None:
    with draft.open("wb") as stream:
        shutil.copymode(permissions, draft)
        stream.writelines(lines)
        stream.flush()
        os.fsync(stream.fileno())
    draft.replace(file)
