"""The README of an exported folder, for whoever receives it."""

import json
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from vit.model.config import ModelConfig


def write_card(format: str, config: ModelConfig, folder: Path) -> None:
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    # A JSON string is one line that starts with a quote, so no label can end its code block and become markup.
    templates.filters["as_json"] = lambda value: json.dumps(value, ensure_ascii=False, indent=1)
    text = templates.get_template(f"{format}.md").render(
        config=config,
        labels=[entry.label for entry in config.classes],
        thresholds={config.classes[entry.index].label: round(entry.value, 4) for entry in config.thresholds},
    )
    (folder / "README.md").write_text(text, encoding="utf-8", errors="backslashreplace")
