"""Reads the manual as a user would: its code blocks, and the commands in them."""

import re
import shlex

from tests.support.needs import ROOT

PAGES = [ROOT / "README.md", ROOT / "THREAT_MODEL.md", *sorted(ROOT.glob("docs/**/*.md"))]


def name_of(page):
    return str(page.relative_to(ROOT))


def blocks(page):
    """Each as its language and its text."""
    return re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(encoding="utf-8"), re.S | re.M)


def is_task(language, text):
    return language == "yaml" and re.search(r"^name: ", text, re.M)


def file_name(language, text):
    """A block that starts with a file's name, as a comment, is that file."""
    named = re.match(r"# ([\w/-]+\.(?:yaml|py))\n", text)
    return named[1] if named else "people.csv" if language == "csv" else None


def command_lines(language, text):
    lines = re.findall(r"^\$ (.*)" if language == "console" else r"^(.+)", text, re.M)
    return [line for line in lines if re.match(r"(\w+=\S* )*simlab ", line)] if language in SHELLS else []


def arguments_of(line):
    words = shlex.split(line, comments=True)
    return [word for word in words[words.index("simlab") + 1 :] if word != "&"]


SHELLS = ("sh", "console")
