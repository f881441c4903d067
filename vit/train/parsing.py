"""Parse Lightning CLI options, YAML files and overrides into a `RunConfig`. Dotted option names end here."""

import json
import os
import sys
from argparse import ArgumentError
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, is_dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

import lightning
import yaml
from jsonargparse import ActionConfigFile, Namespace, get_loader
from lightning.pytorch import LightningDataModule, Trainer
from lightning.pytorch.cli import LightningArgumentParser, LRSchedulerTypeTuple, instantiate_class

from vit.errors import UsageError
from vit.train.base_module import TrainingModule
from vit.train.config import (
    REMOVED_MODEL_OPTIONS,
    DataConfig,
    ModuleConfig,
    RunConfig,
    Section,
    TrainerConfig,
    convert_option_errors,
)
from vit.utils.files import StrPath
from vit.weights.locate import local_path

_SECTIONS = "trainer", "model", "data"
_ARCHITECTURE = "model.architecture"
_TRAINER_DEFAULTS = {"trainer.logger": False, "trainer.num_sanity_val_steps": 0, "trainer.enable_model_summary": False}
_MINIMUMS = {"seed_everything": 0, "trainer.accumulate_grad_batches": 1, "trainer.check_val_every_n_epoch": 1}


@dataclass(frozen=True)
class TrainSpec[Module: ModuleConfig, Data: DataConfig]:
    """The classes of one kind of run. The signatures of `module_class` and `data_class` are its options."""

    module_class: type[TrainingModule]
    module_config_class: type[Module]
    data_class: type[LightningDataModule]
    data_config_class: type[Data]
    command: str = "vit fit"
    sample_unit: str = "images"  # for the progress bar
    usage: str = "vit predict PHOTO"  # the command that uses the trained model
    has_folds: bool = False  # the pipeline can cross-validate


@dataclass(frozen=True)
class ParsedOptions:
    parser: LightningArgumentParser
    values: Namespace  # as YAML stores them: an object is still a `class_path`
    explicit: frozenset[str]  # the dotted keys that the user set
    objects: Mapping[str, object]  # overrides that YAML cannot store
    module_class: type
    data_class: type

    def create_config[M: ModuleConfig, D: DataConfig](self, spec: TrainSpec[M, D]) -> RunConfig[M, D]:
        with convert_option_errors():
            instances = self.parser.instantiate(self.values)

        def create_section[S: Section](name: str, section_class: type[S], **derived: object) -> S:
            arguments = {key: self.objects.get(f"{name}.{key}", value) for key, value in vars(instances[name]).items()}
            arguments.pop("class_path", None)
            explicit = frozenset(key.removeprefix(f"{name}.") for key in self.explicit if key.startswith(f"{name}."))
            return section_class.from_arguments(arguments | derived, explicit)

        data = create_section("data", spec.data_config_class, seed=self.values.seed_everything)
        data.global_batch_size, data.folds = self.values.global_batch_size, self.values.get("folds")
        return RunConfig(
            trainer=create_section("trainer", TrainerConfig),
            model=create_section("model", spec.module_config_class, seed=self.values.seed_everything),
            data=data,
            checkpoint_minutes=self.values.checkpoint_minutes,
            create_optimizer=self._get_factory("optimizer"),
            create_scheduler=self._get_factory("lr_scheduler"),
        )

    def dump_config(self, config: RunConfig[ModuleConfig, DataConfig]) -> str:
        """Return these options as YAML, with the values that were planned since parsing."""
        values = self.values.clone()
        values.global_batch_size = config.data.global_batch_size
        if "folds" in values:
            values.folds = config.data.folds
        for section, settings in zip(_SECTIONS, (config.trainer, config.model, config.data), strict=True):
            for name, value in settings.get_fields().items():
                if (key := f"{section}.{name}") in values and key not in self.objects:
                    is_nested = is_dataclass(value) and not isinstance(value, type)
                    values[key] = Namespace(**vars(value)) if is_nested else value
        return self.parser.dump(values, skip_none=False)

    def _get_factory(self, key: str) -> Callable[[object], Any] | None:
        """`key` names a class of the user's choice. Return a function from its first argument to its instance."""
        if not self.values.get(key):
            return None
        return convert_option_errors()(lambda argument: instantiate_class((argument,), self.values[key].as_dict()))


def parse_options(
    spec: TrainSpec[ModuleConfig, DataConfig],
    arguments: Sequence[str] = (),
    overrides: Mapping[str, object] | None = None,
    *,
    base: Path | Mapping[str, object] | None = None,
    shorthands: Mapping[str, object] | None = None,
) -> ParsedOptions:
    """Apply `shorthands` (such as `--epochs`), `arguments` and then `overrides` to `base`, a recipe or a stored run."""
    options, objects = _OptionList(), {}
    options.add("config", _to_text(base or {}))
    options.explicit.clear()
    for name, text in _split_arguments(arguments):
        options.add(name, text)
    for key, value in (overrides or {}).items():
        is_section = key in _SECTIONS and isinstance(value, Mapping)
        for name, entry in _flatten({key: value}, Path()) if is_section else [(key, value)]:
            try:
                text = _to_text(entry)
            except TypeError:
                objects[name.rstrip("+")] = entry
            else:
                options.add(name, text)
    class_paths = {name: objects.pop(f"{name}.class_path", options.class_paths.get(name)) for name in _SECTIONS[1:]}
    with _import_from_working_directory():
        classes = {
            "model": _import_subclass(class_paths["model"], spec.module_class),
            "data": _import_subclass(class_paths["data"], spec.data_class),
        }
        parser = _create_parser(spec.command, classes, spec.has_folds)
        try:
            values = parser.parse_args(options.to_arguments())
        except ArgumentError as error:
            raise UsageError(f"{str(error).strip()}\n`{spec.command} --help-all` lists the options") from error
    shorthands = {key: value for key, value in (shorthands or {}).items() if value is not None}
    for key in shorthands.keys() - options.explicit:
        values[key] = shorthands[key]
    for key, minimum in _MINIMUMS.items():
        if values[key] is not None and values[key] < minimum:
            raise UsageError(f"{key} must be at least {minimum}, got {values[key]}")
    if (fold_count := values.get("folds")) and fold_count < 2:
        raise UsageError(f"folds must be 0 or at least 2, got {fold_count}")
    if unknown := [key for key in objects if key not in values or key.count(".") != 1]:
        raise UsageError(f"{unknown[0]} is not an option that takes a Python object")
    for name, chosen in classes.items():
        values[f"{name}.class_path"] = class_paths[name] and f"{chosen.__module__}.{chosen.__qualname__}"
    values["python_objects"] = sorted({*values["python_objects"], *objects})
    for key in filter(values.get, ("data.root", "data.images", "model.word_vectors")):
        values[key] = resolve_path(values[key])
    for key in filter(values.get, ("model.weights", "data.teacher")):
        values[key] = resolve_weights(values[key])
    return ParsedOptions(
        parser, values, frozenset({*options.explicit, *objects, *shorthands}), objects, *classes.values()
    )


def resolve_path(path: StrPath) -> str:
    """Make an existing path absolute, so that the run resumes from any directory. Other text may be a hub id."""
    return os.path.abspath(expanded) if os.path.exists(expanded := os.path.expanduser(path)) else os.fspath(path)


def resolve_weights(name: StrPath) -> str:
    """Like `resolve_path`, but an alias stays an alias unless a model directory has its name."""
    return os.fspath(local_path(name) or name) if os.path.exists(os.path.expanduser(name)) else os.fspath(name)


def _create_parser(command: str, classes: Mapping[str, type], has_folds: bool) -> LightningArgumentParser:
    header = [f"lightning.pytorch=={lightning.__version__}"]
    parser = LightningArgumentParser(prog=command, exit_on_error=False, dump_header=header)
    parser.add_argument("-c", "--config", action=ActionConfigFile, help="A YAML file of options.")
    parser.add_argument("--seed_everything", type=int, default=0, help="The seed for everything random in the run.")
    parser.add_lightning_class_args(Trainer, "trainer")
    parser.set_defaults(_TRAINER_DEFAULTS)
    for section, chosen in classes.items():
        skip = {"seed", *getattr(chosen, "derived_arguments", ())}
        parser.add_class_arguments(chosen, section, fail_untyped=False, sub_configs=True, instantiate=False, skip=skip)
        parser.add_argument(f"--{section}.class_path", type=str | None, help="A subclass of your own, as module.Name.")
    parser.add_optimizer_args()
    parser.add_lr_scheduler_args(LRSchedulerTypeTuple)
    parser.add_argument(
        "--global_batch_size",
        type=int | None,
        help="The number of samples in an optimizer step. data.batch_size and trainer.accumulate_grad_batches are "
        "then chosen to suit the number of devices and their memory.",
    )
    if has_folds:
        parser.add_argument("--folds", type=int | None, help="Cross-validate the run in this many folds; 0 for none.")
    parser.add_argument("--checkpoint_minutes", type=float, default=5, help="The checkpoint interval within an epoch.")
    parser.add_argument("--python_objects", type=list[str], default=[], help="Set by vit: options given as objects.")
    return parser


class _OptionList:
    """Flattens each form of option that Lightning CLI accepts, and extracts the classes that define the parser."""

    def __init__(self) -> None:
        self.class_paths: dict[str, object] = {}
        self.explicit: set[str] = set()
        self._options: list[tuple[str, str | None]] = []
        self._architecture: list[tuple[str, str | None]] = []  # merged here; the parser would replace the whole dict

    def to_arguments(self) -> list[str]:
        options = (*self._options, *self._architecture)
        return [f"--{name}" if value is None else f"--{name}={value}" for name, value in options]

    def add(self, name: str, value: str | None) -> None:
        if name.startswith(("model.init_args.", "data.init_args.")):
            name = name.replace(".init_args", "", 1)
        if value and name == "config":
            self._add_settings(_load_yaml(value), Path(value).parent if os.path.isfile(value) else Path())
        elif value and name in (*_SECTIONS, _ARCHITECTURE, "model.class_path", "data.class_path"):
            self._add_settings({name: _load_yaml(value)}, Path())
        else:
            nested = _load_yaml(value) if value and value[0] == "{" else None
            self.explicit.update(_iterate_keys({name.rstrip("+"): nested}))
            (self._architecture if name.startswith(f"{_ARCHITECTURE}.") else self._options).append((name, value))

    def _add_settings(self, settings: object, directory: Path) -> None:
        if not isinstance(settings, dict | None):
            raise UsageError(f"a config must be a mapping of options, such as `model: {{lr: 0.001}}`, not {settings!r}")
        flat = dict(_flatten(settings or {}, directory))
        self.class_paths |= {name: flat.pop(key) for name in _SECTIONS[1:] if (key := f"{name}.class_path") in flat}
        for key in ("ckpt_path", "weights_only"):  # Lightning CLI writes these into every config
            if flat.pop(key, None) is not None:
                raise UsageError(f"a config cannot hold {key}: continue a run with --ckpt_path FILE or --resume RUN")
        for name in REMOVED_MODEL_OPTIONS:
            flat.pop(f"model.{name}", None)
        self.explicit.update(_iterate_keys(flat))
        if isinstance(fields := flat.get(_ARCHITECTURE, {}), dict):
            self._architecture += [(f"{_ARCHITECTURE}.{name}", _to_text(value)) for name, value in fields.items()]
        else:
            self._architecture = []
        for key in [key for key in flat if key.startswith(f"{_ARCHITECTURE}.")]:
            self._architecture.append((key, _to_text(flat.pop(key))))
        if flat:  # quotes and tags preserve the type of each value
            self._options.append(("config", yaml.safe_dump(flat, default_style='"', sort_keys=False)))


def _flatten(settings: Mapping[str, object], directory: Path) -> Iterator[tuple[str, object]]:
    """Yield each section's entries under dotted keys. A section may also be empty, or name a file or a class."""
    for name, value in settings.items():
        if name in _SECTIONS and isinstance(value, str):
            value = _load_yaml(str(directory / value)) if os.path.isfile(directory / value) else {"class_path": value}
        if name in _SECTIONS and isinstance(value, Mapping | None):
            entries = dict(value or {})
            entries |= entries.pop("init_args", None) or {}
            yield from ((f"{name}.{key}", entry) for key, entry in entries.items())
        else:
            yield str(name), value


def _load_yaml(source: str) -> object:
    """Load a file or text, in which 1e-4 is a number. PowerShell redirects `--print_config` as UTF-16."""
    try:
        content = Path(source).read_bytes() if os.path.isfile(source) else None
        return get_loader("yaml")(source if content is None else content.decode(json.detect_encoding(content)))
    except (yaml.YAMLError, UnicodeDecodeError) as error:
        raise UsageError(f"{source} is not valid YAML: {error}") from error


def _iterate_keys(settings: Mapping[str, object], prefix: str = "") -> Iterator[str]:
    """Yield each dotted key in `settings`, and its ancestors."""
    for name, value in settings.items():
        parts = f"{prefix}{name}".split(".")
        yield from (".".join(parts[:length]) for length in range(1, len(parts) + 1))
        if isinstance(value, dict):
            yield from _iterate_keys(value, f"{prefix}{name}.")


def _split_arguments(arguments: Sequence[str]) -> Iterator[tuple[str, str | None]]:
    remaining = list(reversed(arguments))
    while remaining:
        if not (argument := remaining.pop()).startswith("-"):
            raise UsageError(f"unexpected argument {argument!r}: options are written as --name value")
        name, equals, value = argument.lstrip("-").partition("=")
        takes_next = not equals and remaining and not remaining[-1].startswith("--")
        yield "config" if name == "c" else name, remaining.pop() if takes_next else value if equals else None


def _to_text(value: object) -> str:
    """Serialize an option's value. Raise TypeError if YAML cannot store it."""

    def convert(entry: object) -> object:
        if isinstance(entry, os.PathLike):
            return os.fspath(entry)
        if is_dataclass(entry) and type(entry).__module__.startswith("vit.") and not isinstance(entry, type):
            return asdict(entry)
        return entry.item() if type(entry).__module__ == "numpy" and hasattr(entry, "item") else json.dumps(entry)

    if isinstance(value, str | os.PathLike):
        return os.fspath(value)
    return json.dumps(value, default=convert, ensure_ascii=False)


def _import_subclass(class_path: object, base: type) -> type:
    subclass = class_path or base
    if isinstance(subclass, str):
        module, _, name = subclass.rpartition(".")
        try:
            subclass = getattr(import_module(module or base.__module__), name)
        except (ImportError, AttributeError) as error:
            raise UsageError(f"cannot import the class {class_path} ({error}); write it as module.Name") from error
    if not (isinstance(subclass, type) and issubclass(subclass, base)):
        raise UsageError(f"{class_path} is not a subclass of {base.__name__}")
    return subclass


@contextmanager
def _import_from_working_directory() -> Iterator[None]:
    """A `class_path` may name a file in the working directory, as it may with a Lightning script."""
    sys.path.append(directory := os.getcwd())
    try:
        yield
    finally:
        del sys.path[len(sys.path) - 1 - sys.path[::-1].index(directory)]
