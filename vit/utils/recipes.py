"""The training recipes that ship with the package."""

from pathlib import Path

from vit.errors import UsageError

# Inside the package in a wheel, and beside it in a checkout.
_PACKAGE = Path(__file__).parents[1]
_FOLDER = _PACKAGE / "configs" if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent / "configs"
TEXT_RECIPES = ("multi30k",)


def recipe_names() -> list[str]:
    return sorted(path.stem for path in _FOLDER.glob("*.yaml"))


def shipped_recipe(name: str) -> Path:
    return _FOLDER / f"{name}.yaml"


def find_recipe(recipe: str) -> Path:
    """A file, or a shipped recipe by name."""
    for path in (Path(recipe), shipped_recipe(recipe), _FOLDER / recipe):
        if path.is_file():
            return path
    raise UsageError(f"there is no recipe {recipe!r}: give a YAML file, or one of {', '.join(recipe_names())}")
