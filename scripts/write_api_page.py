"""Write docs/api.md from the signatures, docstrings and field comments in the source.

python scripts/write_api_page.py
"""

import ast
import inspect
from collections.abc import Callable, Iterator
from dataclasses import is_dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import NamedTuple

from docstring_parser import Docstring, Style, parse

PAGE = Path(__file__).parents[1] / "docs/api.md"
INTRODUCTION = """\
# Python API

```python
import vit

predictions = vit.load("tiny").predict("assets/chelsea.png", top_k=1)
print(predictions[0].label, predictions.unknown, predictions.decision)
```

```text
Egyptian cat False ['Egyptian cat']
```

This page lists the public functions and classes. The [tutorial](tutorial.md) and [Your own code](own-code.md) have
worked examples. In the signatures, `StrPath` is a string or a `Path`, and `Size` is `(height, width)`. `ImageSource` is
a path, a file's bytes, a PIL image, an array or a tensor, or an iterable of these.

`python scripts/write_api_page.py` makes this page from the docstrings, so edit those and not this file."""

# Names within the package. Members follow a class's name only where some of its documented ones are not for users.
SECTIONS = {
    "Prediction": [
        "load",
        "Classifier classes config network predict stream logits embed save",
        "Predictions",
        "Prediction",
        "Result",
        "model.classes.Class",
        "read_image",
    ],
    "Training": [
        "finetune",
        "distill",
        "train.ClassifierModule __init__ loss",
        "train.config.ClassifierConfig",
        "train.ImageData __init__",
        "data.options.ReaderOptions",
        "train.Augmentation",
        "train.RunKeeper __init__",
    ],
    "Evaluation": [
        "evaluate",
        "analysis.evaluation_result.Evaluation",
        "analysis.rows.Mistake",
        "analysis.rows.ClassRow",
        "analysis.rows.ImageRow",
        "analysis.comparison.Comparison",
        "analysis.comparison.Difference",
        "calibrate",
    ],
    "Checking data": [
        "inspect",
        "data.summary.DataSummary",
        "audit",
        "analysis.audit.Audit",
        "analysis.audit.Finding",
        "duplicates",
        "analysis.duplicates.Group",
    ],
    "Search and attention maps": ["similar", "analysis.similarity.Match", "explain", "analysis.maps.Explanation"],
    "Deployment": ["export", "optimize", "deploy.optimize.Optimized", "deploy.optimize.Candidate", "serve"],
    "The network": [
        "create_model",
        "create_transform",
        "save_model",
        "ViT __init__ features forward_features forward_intermediates",
        "ViTConfig",
    ],
    "Translation": ["load_translator", "text.translator.Translator"],
    "Errors": ["VitError", "ImageError"],
}
LINE_WIDTH = 100


class Attribute(NamedTuple):
    type: str
    meaning: str


def page() -> str:
    contents = " · ".join(f"[{heading}](#{heading.lower().replace(' ', '-')})" for heading in SECTIONS)
    parts = [INTRODUCTION, contents]
    for heading, entries in SECTIONS.items():
        parts.append(f"## {heading}")
        for name, *shown in map(str.split, entries):
            parts += describe(f"vit.{name}", shown)
    return "\n\n".join(filter(None, parts)) + "\n"


def describe(name: str, shown: list[str]) -> Iterator[str]:
    """The paragraphs for one function or class."""
    subject = resolve_name(name)
    definition = ast.parse(inspect.getsource(subject)).body[0]
    # Users import from these two packages. The other classes are only ever returned to them.
    title = name if name.rpartition(".")[0] in ("vit", "vit.train") else subject.__name__
    yield f"### {title}"
    if isinstance(definition, ast.FunctionDef):
        yield signature(subject, definition, title)
        yield from prose(definition)
        return
    yield from prose(definition)
    public = members(subject)
    chosen = {member: public[member] for member in shown or public.keys() if shown or member != "__init__"}
    rows = [(f"`{key}`", f"`{each.type}`", each.meaning) for key, each in chosen.items() if isinstance(each, Attribute)]
    if rows:
        table = [("Attribute", "Type", "Meaning"), ("---", "---", "---"), *rows]
        yield "\n".join("| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |" for row in table)
    for member, method in chosen.items():
        if isinstance(method, ast.FunctionDef):
            called = title if member == "__init__" else f"{subject.__name__}.{member}"
            yield signature(getattr(subject, member), method, called)
            yield from prose(method)


def members(cls: type) -> dict[str, Attribute | ast.FunctionDef]:
    """The public fields, properties and methods of a class and of its bases in this package."""
    found = {}
    for owner in (base for base in reversed(cls.__mro__) if base.__module__.startswith("vit.")):
        source = inspect.getsource(owner)
        definition = ast.parse(source).body[0]
        # The `Attributes:` section chooses the fields. A class without one shows them all, with their comments.
        listed = {each.arg_name: each for each in docstring(definition).params}
        found |= {name: Attribute(each.type_name or "", one_line(each.description)) for name, each in listed.items()}
        for node in definition.body:
            if isinstance(node, ast.AnnAssign) and not listed and "init=False" in ast.unparse(node):
                continue
            if isinstance(node, ast.AnnAssign) and (name := node.target.id) in (listed or [name]):
                comment = source.splitlines()[node.end_lineno - 1].partition("  # ")[2]
                declared = annotation(node.annotation) + default(vars(owner).get(name, inspect.Parameter.empty))
                found[name] = Attribute(declared, found[name].meaning if listed else comment)
            elif isinstance(node, ast.FunctionDef):
                text = ast.get_docstring(node) or ""
                if node.name != "__init__" and (not text or text.startswith("Internal:")):
                    continue
                is_property = any(ast.unparse(each).endswith("property") for each in node.decorator_list)
                found[node.name] = Attribute(annotation(node.returns), one_line(text)) if is_property else node
    return {name: member for name, member in found.items() if name == "__init__" or not name.startswith("_")}


def signature(function: Callable[..., object], node: ast.FunctionDef, name: str) -> str:
    """A code block without `self` and private parameters. The types are as the source writes them, which is shorter."""
    types = {each.arg: each.annotation for each in (*node.args.args, *node.args.kwonlyargs)}
    declared = []
    for each in inspect.signature(function).parameters.values():
        if each.name == "self" or each.name.startswith("_"):
            continue
        if each.kind is each.KEYWORD_ONLY and "*" not in declared:
            declared.append("*")
        if each.kind is each.VAR_KEYWORD:
            declared.append(f"**{each.name}")
        else:
            declared.append(f"{each.name}: {annotation(types[each.name])}{default(each.default)}")
    returns = "" if node.name == "__init__" else f" -> {annotation(node.returns)}"
    code = f"{name}({', '.join(declared)}){returns}"
    if len(code) > LINE_WIDTH:
        code = "\n".join([f"{name}(", *(f"    {each}," for each in declared), f"){returns}"])
    return f"```text\n{code}\n```"


def default(value: object) -> str:
    if value is inspect.Parameter.empty:
        return ""
    if is_dataclass(value):
        return f" = {type(value).__name__}()"
    return f" = {getattr(value, '__name__', repr(value))}"


def prose(node: ast.FunctionDef | ast.ClassDef) -> Iterator[str | None]:
    """The paragraphs of a docstring. A class's attributes are left for its table."""
    parsed = docstring(node)
    yield parsed.description and parsed.description.strip()
    if isinstance(node, ast.FunctionDef):
        public = [each for each in parsed.params if not each.arg_name.startswith("_")]
        yield "\n".join(f"- `{each.arg_name}`: {one_line(each.description)}" for each in public)
    if parsed.returns:
        yield f"Returns: {one_line(parsed.returns.description)}"
    yield from (f"Raises `{each.type_name}`: {one_line(each.description)}" for each in parsed.raises)


def docstring(node: ast.FunctionDef | ast.ClassDef) -> Docstring:
    return parse(ast.get_docstring(node) or "", Style.GOOGLE)


def annotation(node: ast.expr) -> str:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else ast.unparse(node)


def one_line(text: str) -> str:
    return " ".join(text.split())


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
