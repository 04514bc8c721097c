"""The Python examples in the README and the docs."""

import re
import sys
import types
from pathlib import Path

ROOT = Path(__file__).parent.parent
PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").rglob("*.md"))]


def examples(page):
    blocks = re.findall(r"(<!-- not run -->\s*)?^```python\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)
    return [code for skipped, code in blocks if not skipped]


def run(page):
    """Run a page's examples in order, and give the module that they make."""
    module = sys.modules["example"] = types.ModuleType("example")
    try:
        for code in examples(page):
            exec(compile(code, page.name, "exec"), vars(module))
    finally:
        del sys.modules["example"]  # so that workers get its functions by value, as from a script
    return module
