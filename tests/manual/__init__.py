"""The manual's pages, as a Markdown reader sees them."""

from functools import cache

from markdown_it import MarkdownIt

from tests.support import CHECKOUT

PAGES = sorted(
    str(path.relative_to(CHECKOUT))
    for pattern in ("*.md", "docs/*.md", "ca_keys/*.md", "tests/compatibility/releases/*.md")
    for path in CHECKOUT.glob(pattern)
)


@cache
def tokens(page):
    return MarkdownIt("commonmark").enable("table").parse((CHECKOUT / page).read_text())


def inline(page, *kinds):
    return [each for token in tokens(page) for each in token.children or () if each.type in kinds]


def blocks(page, *languages):
    return [each for each in tokens(page) if each.type == "fence" and each.info in languages]
