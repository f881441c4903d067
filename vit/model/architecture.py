"""The shape of each network."""

from dataclasses import dataclass
from typing import Any, Literal, Self

from vit.errors import VitError
from vit.model.settings import Size, check_fields, check_range, to_size

Activation = Literal["gelu", "gelu_tanh", "quick_gelu", "relu", "swiglu"]
PoolingKind = Literal["class", "mean", "class+mean", "class+distillation", "attention"]

# Far above any published ViT, and low enough that a damaged file is refused at once.
MAX_DEPTH, MAX_WIDTH, MAX_SIDE, MAX_CLASSES = 256, 32_768, 8192, 10_000_000

PRESETS: dict[str, dict[str, Any]] = {
    "Ti": {"width": 192, "depth": 12, "heads": 3},
    "S": {"width": 384, "depth": 12, "heads": 6},
    "B": {"width": 768, "depth": 12, "heads": 12},
    "L": {"width": 1024, "depth": 24, "heads": 16},
    "H": {"width": 1280, "depth": 32, "heads": 16, "patch_size": 14},
}


@dataclass(frozen=True, kw_only=True)
class StackConfig:
    """A stack of Transformer blocks, for image patches or for text.

    Attributes:
        width: The embedding dimension of each token.
        depth: The number of blocks.
        heads: The number of attention heads. It must divide `width`.
        mlp_ratio: The MLP's hidden width as a multiple of `width`.
        activation: "gelu", "gelu_tanh", "quick_gelu", "relu" or "swiglu".
        norm_eps: The epsilon of each LayerNorm.
        layer_scale: The initial value of LayerScale, a learned scale on each residual branch. None turns it off.
        dropout: The dropout rate.
        drop_path: The stochastic depth rate of the last block. It rises linearly from 0 in the first.
    """

    width: int = 768
    depth: int = 12
    heads: int = 12
    mlp_ratio: float = 4.0
    activation: Activation = "gelu"
    norm_eps: float = 1e-6
    layer_scale: float | None = None
    dropout: float = 0.0
    drop_path: float = 0.0

    def __post_init__(self) -> None:
        check_fields(self)
        check_range("depth", self.depth, 1, MAX_DEPTH)
        check_range("width", self.width, 1, MAX_WIDTH)
        check_range("mlp_ratio", self.mlp_ratio, 1 / self.width, 1024)
        check_range("norm_eps", self.norm_eps, 0, 1)
        if self.heads < 1 or self.width % self.heads:
            raise VitError(f"heads ({self.heads}) must be positive, and divide width ({self.width})")
        if not (0 <= self.dropout < 1 and 0 <= self.drop_path < 1):
            raise VitError(f"dropout and drop_path must be in [0, 1), got {self.dropout} and {self.drop_path}")

    @property
    def mlp_width(self) -> int:
        return round(self.width * self.mlp_ratio)

    @property
    def drop_path_rates(self) -> list[float]:
        return [self.drop_path * index / max(self.depth - 1, 1) for index in range(self.depth)]


@dataclass(frozen=True, kw_only=True)
class ViTConfig(StackConfig):
    """The architecture of a Vision Transformer. The defaults are ViT-B/16.

    Attributes:
        image_size: The input size in pixels: one side, or (height, width).
        patch_size: The side of a patch in pixels.
        num_classes: The number of outputs, or 0 for no head.
        pooling: How the tokens become one vector: "class", "mean", "class+mean", "class+distillation" or "attention".
        positions: The kind of position embedding.
        rotary_base: For rotary positions, about how many times slower the slowest rotation is than the fastest.
        position_mode: Whether the position embeddings are added to the patch embeddings or concatenated with them.
        resampling: How positions are interpolated to a new image size: as in timm, transformers or torchvision.
        registers: The number of register tokens, which take part in attention and are never pooled.
        norm_before_encoder: Add a LayerNorm before the first block, as CLIP does.
        norm_after_pooling: Apply the final LayerNorm after pooling, like timm's `fc_norm`.
        final_norm: Whether there is a final LayerNorm. transformers' CLIP classifier has none.
        projection_width: The output width of CLIP's projection into its text space, or 0 for none.
        normalize_features: Scale the features to unit length, so that the head computes cosine similarities.
        partial_patches: Allow image sides that are not a multiple of `patch_size`, and ignore the remainder.
    """

    image_size: int | Size = 224
    patch_size: int = 16
    num_classes: int = 1000
    pooling: PoolingKind = "class"
    positions: Literal["learned", "sincos", "rotary"] = "learned"
    rotary_base: float = 100.0
    position_mode: Literal["add", "concat"] = "add"
    resampling: Literal["antialiased", "plain", "corners"] = "antialiased"
    registers: int = 0
    norm_before_encoder: bool = False
    norm_after_pooling: bool = False
    final_norm: bool = True
    projection_width: int = 0
    normalize_features: bool = False
    partial_patches: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        for side in to_size(self.image_size):
            check_range("image_size", side, 1, MAX_SIDE)
        check_range("patch_size", self.patch_size, 1, MAX_SIDE)
        check_range("num_classes", self.num_classes, 0, MAX_CLASSES)
        check_range("registers", self.registers, 0, 4096)
        check_range("projection_width", self.projection_width, 0, MAX_WIDTH)
        check_range("rotary_base", self.rotary_base, 1, 10**9)
        self.grid_for(self.image_size)
        if self.positions == "rotary" and (self.width // self.heads % 4 or self.position_mode != "add"):
            raise VitError("rotary positions need width / heads to be a multiple of 4, and cannot be concatenated")
        if self.pooling == "attention" and self.activation == "swiglu":
            raise VitError("attention pooling cannot be combined with the activation swiglu")
        if self.positions == "sincos" and self.position_width % 4:
            raise VitError(f"sine-cosine positions need a width that is a multiple of 4, not {self.position_width}")

    @classmethod
    def preset(cls, name: str, **changes: Any) -> Self:
        if name not in PRESETS:
            raise VitError(f"there is no preset {name!r}; choose one of {', '.join(PRESETS)}")
        return cls(**PRESETS[name] | changes)

    def grid_for(self, image_size: int | Size) -> Size:
        """The rows and columns of patches in an image of this size."""
        height, width = to_size(image_size)
        remainder = height % self.patch_size or width % self.patch_size
        if min(height, width) < self.patch_size or (remainder and not self.partial_patches):
            raise VitError(f"the image size {height}x{width} must be a multiple of the patch size, {self.patch_size}")
        return height // self.patch_size, width // self.patch_size

    @property
    def grid(self) -> Size:
        return self.grid_for(self.image_size)

    @property
    def position_width(self) -> int:
        """Concatenated positions take about a quarter of each token."""
        return self.width if self.position_mode == "add" else 4 * max(1, self.width // 16)

    @property
    def patch_width(self) -> int:
        return self.width if self.position_mode == "add" else self.width - self.position_width

    @property
    def prefix_tokens(self) -> int:
        """The number of learned tokens before the patches: class, distillation, then the registers."""
        return sum(part in ("class", "distillation") for part in self.pooling.split("+")) + self.registers

    @property
    def pooled_width(self) -> int:
        return self.width * len(self.pooling.split("+"))

    @property
    def feature_width(self) -> int:
        return self.projection_width or self.pooled_width


@dataclass(frozen=True, kw_only=True)
class TextConfig(StackConfig):
    """The text tower of CLIP or SigLIP."""

    vocabulary: int
    length: int  # tokens per text, with padding
    projection_width: int
    causal: bool  # CLIP's tokens see only earlier ones; SigLIP's see all, and the padding


@dataclass(frozen=True, kw_only=True)
class TransformerConfig(StackConfig):
    """An encoder and a decoder of `depth` blocks each. The defaults are the base of "Attention Is All You Need"."""

    width: int = 512
    depth: int = 6
    heads: int = 8
    activation: Activation = "relu"
    dropout: float = 0.1
    norm: Literal["after", "before"] = "after"  # each residual connection's LayerNorm
    vocabulary: int = 37_000  # one for both languages
    max_length: int = 256  # tokens per sentence

    def __post_init__(self) -> None:
        super().__post_init__()
        check_range("vocabulary", self.vocabulary, 1, MAX_CLASSES)
        check_range("max_length", self.max_length, 1, 1_000_000)
        if self.width % 2:
            raise VitError("sinusoidal positions need an even width")
