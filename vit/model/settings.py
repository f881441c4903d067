"""Image sizes, and validation of the settings that are read from a file."""

import math
import reprlib
from dataclasses import fields
from numbers import Integral, Real
from types import UnionType
from typing import TYPE_CHECKING, Any, Literal, Union, cast, get_args, get_origin

from vit.errors import VitError

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

THUMBNAIL_SIDE = 64  # images up to this size, such as CIFAR's, get other defaults than photos

Size = tuple[int, int]  # height, width

_TYPE_DESCRIPTIONS: dict[object, str] = {
    int: "a whole number",
    float: "a finite number",
    bool: "true or false",
    str: "text",
    type(None): "null",
}


def to_size(size: int | Size) -> Size:
    return (size, size) if isinstance(size, int) else (size[0], size[1])


def check_fields(settings: "DataclassInstance") -> None:
    """Refuse a value that is not of its field's type, and turn lists and NumPy's numbers into plain values."""
    for field in fields(settings):
        value = getattr(settings, field.name)
        if isinstance(value, list):
            value = tuple(value)
        elif isinstance(value, Real) and not isinstance(value, bool):
            value = int(value) if isinstance(value, Integral) else float(value)
        object.__setattr__(settings, field.name, value)
        if not _matches_type(value, field.type):
            raise VitError(f"{field.name} is {reprlib.repr(value)}, and must be {_describe_type(field.type)}")


def check_range(name: str, value: object, low: float, high: float) -> None:
    if not isinstance(value, int | float) or not low <= value <= high:
        raise VitError(f"{name} is {reprlib.repr(value)}, and must be a number from {low:,} to {high:,}")


def check_number(name: str, value: object, low: float, high: float) -> None:
    """Like `check_range`, for the open interval."""
    if not (_matches_type(value, float) and low < cast(float, value) < high):
        raise VitError(f"{name} must be a number above {low:g} and below {high:g}, not {value!r:.40}")


def _matches_type(value: object, annotation: object) -> bool:
    if annotation is int:
        return isinstance(value, int) and not isinstance(value, bool)
    if annotation is float:
        return isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < math.inf
    if isinstance(annotation, type):
        return annotation is Any or isinstance(value, annotation)
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Literal:
        return value in arguments
    if origin in (Union, UnionType):
        return any(_matches_type(value, argument) for argument in arguments)
    if origin is tuple:
        if not isinstance(value, tuple | list):
            return False
        annotations = arguments[:1] * len(value) if arguments[-1] is ... else arguments
        return len(value) == len(annotations) and all(map(_matches_type, value, annotations))
    return origin is None or isinstance(value, origin)


def _describe_type(annotation: object) -> str:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Literal:
        return f"one of {', '.join(map(str, arguments))}"
    if origin in (Union, UnionType):
        return " or ".join(map(_describe_type, arguments))
    if origin is tuple:
        count = "" if arguments[-1] is ... else f" of {len(arguments)}"
        return f"a list{count}, each {_describe_type(arguments[0])}"
    return _TYPE_DESCRIPTIONS.get(annotation) or f"a {getattr(annotation, '__name__', annotation)}"
