"""The explorer's JavaScript as one script, since a page that is one file cannot import modules."""

import re
from importlib import resources

_IMPORT = re.compile(r'^import \{[^}]*\} from "\./(\w+\.js)";\n', re.MULTILINE)


def bundled(entry: str = "main.js") -> str:
    """Each module after those that it imports. They come to share a scope, so their names must differ."""
    folder, sources = resources.files(__package__) / "scripts", dict[str, str]()

    def add(name: str) -> None:
        if name not in sources:
            source = (folder / name).read_text("utf-8")
            for imported in _IMPORT.findall(source):
                add(imported)
            sources[name] = re.sub(r"(?m)^export ", "", _IMPORT.sub("", source))

    add(entry)
    return "\n".join(sources.values())
