"""The examples in the manual's pages."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[1]


def python_examples(page):
    return code_blocks(page, "python")


def console_examples(page):
    """Each command that follows a `$`, with the output shown below it."""
    examples = [text for block in code_blocks(page, "console") for text in re.split(r"^\$ ", block, flags=re.MULTILINE)]
    return [tuple(text.split("\n", 1)) for text in examples if text]


def code_blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


def split_sections(markdown):
    """Map each heading's anchor to the text up to the next heading of any level."""
    _, *parts = re.split(r"^#+ (.*)", markdown, flags=re.MULTILINE)
    return {heading.lower().replace(" ", "-"): text for heading, text in zip(parts[::2], parts[1::2], strict=True)}
