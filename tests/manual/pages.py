"""The manual's pages, parsed as GitHub would, and the command's own options."""

import re
from functools import cache
from pathlib import Path

from markdown_it import MarkdownIt
from typer.main import get_command

from wholeroom.cli import app

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
COMMANDS = get_command(app).commands


@cache
def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def spans(page):
    return [span for token in tokens(page) for span in token.children or ()]


def examples(page):
    """(language, text) of each, in order."""
    return [(token.info, token.content) for token in tokens(page) if token.type == "fence" and token.info]


def shell_lines(text):
    lines = (re.sub(r"(^|\s+)#.*", "", line) for line in text.replace("\\\n", " ").splitlines())
    return [" ".join(line.split()) for line in lines if line]


def anchors(page):
    own = tokens(page)
    titles = (own[index + 1].content for index, token in enumerate(own) if token.type == "heading_open")
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def options_of(name):
    return {word for option in COMMANDS[name].params for word in (*option.opts, *option.secondary_opts)}
