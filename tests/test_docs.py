import re
import subprocess
import sys

import pytest

from tests import pages


@pytest.mark.parametrize("page", [p for p in pages.PAGES if pages.examples(p)], ids=lambda page: page.name)
def test_examples_run_as_a_script(page, tmp_path):
    (tmp_path / "page.py").write_text("\n\n".join(pages.examples(page)), "utf-8")
    done = subprocess.run([sys.executable, "page.py"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("page", pages.PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"(?s)```.*?```", "", page.read_text("utf-8"))
    links = re.findall(r"\]\((?!https?:)([^)#]+)", prose)
    assert [link for link in links if not (page.parent / link).exists()] == []
