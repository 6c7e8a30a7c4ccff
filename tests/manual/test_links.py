import re
from itertools import pairwise

import pytest

from tests.manual import PAGES, inline, tokens
from tests.support import CHECKOUT


def anchors(page):
    headings = (text.content for tag, text in pairwise(tokens(page)) if tag.type == "heading_open")
    return {re.sub(r"[^\w\- ]", "", each.lower()).replace(" ", "-") for each in headings}


def links(page):
    found = (
        each.attrGet("href") or each.attrGet("src") for each in inline(page, "link_open", "image")
    )
    return [each for each in found if not re.match("https?:|mailto:", each)]


@pytest.mark.parametrize("page", PAGES)
def test_every_link_leads_somewhere(page):
    def is_dead(link):
        name, _, anchor = link.partition("#")
        target = ((CHECKOUT / page).parent / name).resolve() if name else CHECKOUT / page
        return not target.exists() or (anchor and anchor not in anchors(target))

    assert list(filter(is_dead, links(page))) == []


def test_the_readme_lists_every_page():
    assert {page for page in PAGES if page.startswith("docs/")} <= set(links("README.md"))
