import re
import subprocess
import sys

import pytest

import tuning
from tests import pages


def name(page):
    return page.relative_to(pages.ROOT).as_posix()


def prose(page):
    return re.sub(r"(?s)```.*?```", "", page.read_text("utf-8"))


def links(page):
    """Each relative link's file and anchor."""
    found = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page))
    return [((page.parent / file).resolve() if file else page, anchor) for file, anchor in found]


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [p for p in pages.PAGES if pages.examples(p)], ids=name)
def test_examples_run_as_a_script(page, tmp_path):
    (tmp_path / "page.py").write_text("\n\n".join(pages.examples(page)), "utf-8")
    done = subprocess.run([sys.executable, "page.py"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("page", pages.PAGES, ids=name)
def test_links_lead_somewhere(page):
    assert [file for file, _ in links(page) if not file.exists()] == []
    assert [
        (name(file), anchor) for file, anchor in links(page) if anchor and anchor not in anchors(file)
    ] == []


def test_the_readme_links_to_every_page():
    linked = {file for file, _ in links(pages.ROOT / "README.md")}
    assert [name(page) for page in pages.PAGES if page.parent != pages.ROOT and page not in linked] == []


def test_pages_that_the_code_names_exist():
    packages = ("tuning", "baseline_ea", "problems", "experiments", "examples")
    sources = [file.read_text("utf-8") for one in packages for file in (pages.ROOT / one).rglob("*.py")]
    named = set(re.findall(r"docs/[\w/-]+\.md", "\n".join(sources)))
    assert named and named - set(map(name, pages.PAGES)) == set()


def test_the_reference_lists_exactly_the_public_names():
    text = (pages.ROOT / "docs" / "reference" / "python.md").read_text("utf-8")
    table = text.partition("## All names")[2].partition("\n## ")[0]
    assert sorted(re.findall(r"`(\w+)`", table)) == sorted(tuning.__all__)


@pytest.mark.parametrize("public", tuning.__all__)
def test_a_public_name_has_a_docstring_of_its_own(public):
    text = vars(getattr(tuning, public)).get("__doc__") or getattr(tuning, public).__doc__ or ""
    assert len(text.split()) >= 9
    assert not text.startswith((f"{public}(", "docs/"))  # as a dataclass makes it up, or a mere pointer
