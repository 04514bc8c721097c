"""Reads a text file that a user wrote."""

from pathlib import Path

from tuning.errors import TuningError

_MEBIBYTE = 2**20


def read_text(file: Path, mebibytes: int) -> str:
    """A UTF-8 file of at most the given size, without its byte-order mark and with Unix line ends."""
    try:
        with file.open(encoding="utf-8-sig") as stream:
            text = stream.read(mebibytes * _MEBIBYTE + 1)
    except OSError as error:
        raise TuningError(f"Cannot read {file}: {error.strerror}.") from None
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise TuningError(f"{file} is not UTF-8 text. Save it with the encoding UTF-8.")
    if len(text) > mebibytes * _MEBIBYTE:
        raise TuningError(f"{file} is larger than the limit of {mebibytes} MiB.")
    return text
