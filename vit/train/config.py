"""The settings of a run, as dataclasses. `parsing.py` creates them, and planners set what the user left open."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Literal, Self

from lightning.pytorch.utilities.exceptions import MisconfigurationException
from torch.optim import Optimizer
from torch.optim.lr_scheduler import LRScheduler

from vit.data.augment import Augmentation
from vit.errors import UsageError, VitError
from vit.model.settings import Size

REMOVED_MODEL_OPTIONS = ("probe_optimism",)  # stored settings and checkpoints may hold them, and they are ignored


@dataclass(kw_only=True)
class Section:
    """The arguments of one constructor. Those that vit reads are fields, and `extra` passes the others through."""

    extra: dict[str, object] = field(default_factory=dict, init=False)
    explicit: frozenset[str] = field(default=frozenset(), init=False)  # the names that the user set

    @classmethod
    def from_arguments(cls, arguments: Mapping[str, object], explicit: frozenset[str]) -> Self:
        names = {entry.name for entry in fields(cls)}
        section = cls(**{name: value for name, value in arguments.items() if name in names})
        section.extra = {name: value for name, value in arguments.items() if name not in names}
        section.explicit = explicit
        return section

    def get_fields(self) -> dict[str, object]:
        return {entry.name: getattr(self, entry.name) for entry in fields(self) if entry.init}

    def is_explicit(self, *names: str) -> bool:
        return not self.explicit.isdisjoint(names)

    def set_defaults(self, **values: object) -> None:
        """Internal: set the fields that the user did not set."""
        assert values.keys() <= self.get_fields().keys()
        vars(self).update({name: value for name, value in values.items() if name not in self.explicit})

    def build[T](self, constructor: Callable[..., T], **derived: object) -> T:
        with convert_option_errors():
            return constructor(**self.extra | self.get_fields() | derived)


@dataclass(kw_only=True)
class TrainerConfig(Section):
    """Arguments of Lightning's `Trainer`."""

    max_epochs: int | None
    max_steps: int
    accumulate_grad_batches: int
    check_val_every_n_epoch: int | None
    precision: str | int | None
    fast_dev_run: int | bool
    enable_checkpointing: bool | None
    enable_progress_bar: bool | None
    default_root_dir: str | Path | None

    @property
    def has_explicit_length(self) -> bool:
        return self.is_explicit("max_epochs", "max_steps")


@dataclass(kw_only=True)
class ModuleConfig(Section):
    """The settings that every Lightning module takes.

    Args:
        optimizer: AdamW, or Muon for the weight matrices of the blocks and AdamW for the other parameters.
        lr: The peak learning rate.
        weight_decay: Decoupled weight decay, as in AdamW. It applies to weight matrices only.
        betas: AdamW's betas.
        momentum: Muon's momentum.
        warmup: The length of the warm-up: a fraction of the run if below 1, and otherwise a number of optimizer steps.
        schedule: How the learning rate decays after the warm-up. It reaches 0 at the last step.
        average: Validate and save an exponential moving average (EMA) of the weights with this decay. 0 disables it.
        compile: Train with `torch.compile`. True compiles one block for the whole depth. The two named modes compile
            the whole network, and use CUDA graphs.
        checkpoint_activations: Use gradient checkpointing, which recomputes each block to save memory.
        seed: The seed for the initial weights, dropout and drop path.
    """

    weights: str | Path | None = None  # each module documents it
    optimizer: Literal["adamw", "muon"] = "adamw"
    lr: float = 1e-3
    weight_decay: float = 0.05
    betas: tuple[float, float] = (0.9, 0.999)
    momentum: float = 0.95
    warmup: float = 0.05
    schedule: Literal["cosine", "linear"] = "cosine"
    average: float = 0.0
    compile: bool | Literal["reduce-overhead", "max-autotune"] = False
    checkpoint_activations: bool = False
    seed: int = 0

    def __post_init__(self) -> None:
        _check_fraction("average", self.average)


@dataclass(kw_only=True)
class ClassifierConfig(ModuleConfig):
    """The keyword arguments of `ClassifierModule`, which are also the `--model.*` options.

    Args:
        preset: The shape of a new network.
        architecture: Fields of `ViTConfig` that differ from the preset. With `weights`, only dropout, drop_path and
            image_size can change.
        image_size: The input size, in pixels. By default the weights' own, or 224.
        pad: Pad the whole image to the input's shape instead of cropping it.
        squash: Stretch the whole image to the input's shape instead of cropping it.
        mimetic: Give a new network mimetic initialization, which imitates the attention weights of a trained one.
        label_smoothing: The fraction of each target that is distributed over all classes.
        logit_adjustment: In training, add this multiple of each class's log frequency to its logit, so that rare
            classes learn a wider margin (Menon et al., 2021). It needs `ImageData` and single-label data.
        probe: Start from a linear probe as the head. The saved model never validates worse than that probe.
        freeze: The fraction of the blocks to freeze, counted from the input. The embeddings are frozen with them.
        cache_tokens: Run the frozen blocks once for each image, and cache their output. It disables augmentation.
        patch_dropout: With `cache_tokens`, the fraction of the patch tokens that each training step drops.
        layer_decay: Each block's learning rate, as a fraction of that of the block above it.
        lora_rank: Train LoRA adapters of this rank, which are merged on saving. 0 trains the weights themselves.
        calibrate: Fit the scores' temperature on the validation split.
        unknown_share: The fraction of known images that the saved model flags as unknown; 0 stores no such rule.
            Without `weights` the default is 0.
    """

    preset: Literal["Ti", "S", "B", "L", "H"] = "S"
    architecture: dict[str, object] | None = None
    image_size: int | Size | None = None
    pad: bool = False
    squash: bool = False
    mimetic: bool = False
    label_smoothing: float = 0.1
    logit_adjustment: float = 0.0
    probe: bool = False
    freeze: float = 0.0
    cache_tokens: bool = False
    patch_dropout: float = 0.0
    layer_decay: float = 1.0
    lora_rank: int = 0
    calibrate: bool = False
    unknown_share: float = 0.01

    @property
    def architecture_overrides(self) -> dict[str, object]:
        return (self.architecture or {}) | ({"image_size": self.image_size} if self.image_size else {})

    def __post_init__(self) -> None:
        super().__post_init__()
        _check_fraction("label_smoothing", self.label_smoothing)
        _check_fraction("patch_dropout", self.patch_dropout)
        _check_fraction("unknown_share", self.unknown_share, limit=0.5)
        if not 0 <= self.freeze <= 1:
            raise UsageError(f"freeze must be in [0, 1], got {self.freeze}")
        if not 0 < self.layer_decay <= 1:
            raise UsageError(f"layer_decay must be in (0, 1], got {self.layer_decay}")
        if self.lora_rank < 0:
            raise UsageError(f"lora_rank must be at least 0, got {self.lora_rank}")


@dataclass(kw_only=True)
class DataConfig(Section):
    """Arguments of every data module."""

    root: str | Path | None
    batch_size: int
    global_batch_size: int | None = field(default=None, init=False)  # a top-level option; see `set_accumulation`
    folds: int | None = field(default=None, init=False)  # a top-level option, if `TrainSpec.has_folds`


@dataclass(kw_only=True)
class ImageDataConfig(DataConfig):
    """Arguments of `ImageData`."""

    download: str | None
    bands: int | list[int] | str | None
    augmentation: Augmentation
    resolution_ramp: tuple[float, ...]
    balance: bool
    val_fraction: float
    skip_unreadable: bool

    def __post_init__(self) -> None:
        check_data_options(self.val_fraction, self.resolution_ramp)

    def set_augmentation_defaults(self, **values: object) -> None:
        unset = {name: value for name, value in values.items() if not self.is_explicit(f"augmentation.{name}")}
        self.augmentation = replace(self.augmentation, **unset)  # type: ignore[arg-type]


@dataclass(frozen=True, kw_only=True)
class RunConfig[Module: ModuleConfig, Data: DataConfig]:
    trainer: TrainerConfig
    model: Module
    data: Data
    checkpoint_minutes: float
    create_optimizer: Callable[[object], Optimizer] | None  # Lightning CLI's --optimizer, given the parameters
    create_scheduler: Callable[[object], LRScheduler] | None  # its --lr_scheduler, given the optimizer

    @property
    def step_size(self) -> int:
        """The number of samples in an optimizer step."""
        is_overridden = self.data.is_explicit("batch_size") and self.trainer.is_explicit("accumulate_grad_batches")
        if self.data.global_batch_size is None or is_overridden:
            return self.data.batch_size * self.trainer.accumulate_grad_batches
        return self.data.global_batch_size


def check_data_options(val_fraction: float, resolution_ramp: tuple[float, ...]) -> None:
    _check_fraction("val_fraction", val_fraction)
    if not resolution_ramp or not all(0 < scale <= 1 for scale in resolution_ramp):
        raise UsageError(f"resolution_ramp needs values in (0, 1], got {resolution_ramp}")


def _check_fraction(name: str, value: float, limit: float = 1) -> None:
    if not 0 <= value < limit:
        raise UsageError(f"{name} must be in [0, {limit}), got {value}")


@contextmanager
def convert_option_errors() -> Iterator[None]:
    """While objects are constructed from options, each of these errors means an invalid option."""
    try:
        yield
    except VitError:
        raise
    except (MisconfigurationException, ValueError, TypeError, ImportError) as error:
        raise UsageError(str(error)) from error
