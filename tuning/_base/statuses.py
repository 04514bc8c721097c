"""The words by which a target, a wrapper or a table says that a run did not succeed."""

import re
from collections.abc import Mapping
from typing import Any, Literal

_KEY = re.compile(r"(?:(?:run|exit|solver)[ _-]?)?status|state|result|outcome", re.IGNORECASE)
# TIME_LIMIT is not among them: with it, an anytime solver hands over its best solution as planned.
_WORDS = re.compile(
    r"""(?:\w+\.)?  # the name of an enumeration, as in StatusType.CRASHED
    (?:(?P<timeout>timed?[ _-]?out(?:[ _]?error)?|time[ _-]?limit[ _-]?exceeded|cutoff)
      |(?P<failed>crash(?:ed)?|fail(?:ed|ure)?|abort(?:ed)?|killed|exception|segfault
        |(?:(?:run[ _-]?time|internal|solver|memory)[ _-]?)?error
        |mem(?:ory)?[ _-]?(?:out|limit[ _-]?exceeded)|out[ _-]?of[ _-]?memory|oom)
    )(?![a-z])""",
    re.IGNORECASE | re.VERBOSE,
)


def texts(entries: Mapping[Any, Any]) -> list[str]:
    """The statuses among a dict's entries. A member of an enumeration gives its name."""
    given = (getattr(entry, "name", entry) for key, entry in entries.items() if _KEY.fullmatch(str(key)))
    return [text for text in given if isinstance(text, str)]


def meaning(text: str) -> Literal["failed", "timeout"] | None:
    """What a status says by its first words. None for a success, and for words that are not known."""
    if match := _WORDS.match(text.strip()):
        return "timeout" if match["timeout"] else "failed"
    return None
