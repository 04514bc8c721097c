"""Splits text into arguments at blanks, with a shell's quoting and none of its expansions or operators."""

import os
import shlex

ESCAPE = "" if os.sep == "\\" else "\\"  # On Windows a backslash separates folders, and escapes nothing.


def split(text: str) -> list[str]:
    """Where quotes do not pair up, as in `o'clock`, they are ordinary characters."""
    try:
        return split_strictly(text)
    except ValueError:
        return text.split()


def split_strictly(text: str) -> list[str]:
    """Raises a ValueError if quotes do not pair up."""
    lexer = shlex.shlex(text, posix=True)
    lexer.whitespace_split, lexer.commenters, lexer.escape = True, "", ESCAPE
    return list(lexer)
