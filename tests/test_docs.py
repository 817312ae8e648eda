import re
import runpy

import pytest

from tests.support import ROOT, run_cells

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLE = re.compile(r"^```(python|barb)\n(.*?)^```", re.MULTILINE | re.DOTALL)
SET_UP = "%load_ext barb_notebook\nimport barb_notebook as barb\nmarket = barb.demo()"


def examples_in(page):
    found = EXAMPLE.findall(page.read_text(encoding="utf-8"))
    return [code if language == "python" else f"%%barb --symbol DEMO\n{code}" for language, code in found]


@pytest.mark.parametrize("page", [page for page in PAGES if examples_in(page)], ids=lambda page: page.name)
def test_examples_run(page, tmp_path):
    assert run_cells([SET_UP, *examples_in(page), "print('reached the end')"], tmp_path).endswith("the end\n")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


def test_the_function_reference_is_current():
    script = runpy.run_path(str(ROOT / "docs/write_functions.py"))
    assert script["PAGE"].read_text(encoding="utf-8") == script["page_text"](), "run `make docs`"
