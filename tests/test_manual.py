"""The manual stays small, and what it points to exists."""

import re
from importlib.util import find_spec

import pytest

from support.examples import DOCS

ROOT = DOCS.parent
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(DOCS.rglob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.DOTALL)


def links(page):
    """The file and the anchor of each link within the project."""
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page)):
        name, _, anchor = link.partition("#")
        yield (page.parent / name).resolve() if name else page.resolve(), anchor


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_there_are_at_most_22_pages_and_the_readme_lists_each():
    pages = {page.resolve() for page in DOCS.rglob("*.md")}
    assert len(pages) <= 22
    assert pages <= {target for target, _ in links(ROOT / "README.md")}


@each_page
def test_every_link_and_anchor_resolves(page):
    for target, anchor in links(page):
        assert target.is_file()
        assert not anchor or anchor in anchors(target), f"{target.name}#{anchor}"


@each_page
def test_every_module_that_is_run_exists(page):
    for module in re.findall(r"python -m (facesieve(?:\.\w+)+)", page.read_text("utf-8")):
        spec = find_spec(module)
        assert spec, module
        assert not spec.submodule_search_locations or find_spec(f"{module}.__main__"), module
