import importlib
import re
from pathlib import Path

import pytest

import rewardproof
from rewardproof.core import cells

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\(([^)#:]*)#?([\w-]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in PAGES[0].read_text()] == []


def test_the_public_surface_is_what_the_api_page_lists():
    sections = re.findall(r"^## `([\w.]+)`\n(.*?)(?=^## |\Z)", (ROOT / "docs/api.md").read_text(), re.M | re.S)
    listed = {
        module: sorted(
            name for cell in re.findall(r"^\| (`.*?) \|", text, re.M) for name in re.findall(r"`(\w+)`", cell)
        )
        for module, text in sections
    }
    assert listed == {module: sorted(importlib.import_module(module).__all__) for module in listed}
    package = Path(rewardproof.__file__).parent
    adapters = {f"rewardproof.integrations.{path.stem}" for path in package.glob("integrations/[a-z]*")}
    assert adapters <= listed.keys()


def test_the_listed_column_names_are_those_in_use():
    page = (ROOT / "docs/task-files.md").read_text()
    for names in (cells.PROMPT_NAMES, cells.REFERENCE_NAMES, cells.ID_NAMES):
        assert ", ".join(f"`{name}`" for name in names) in page
