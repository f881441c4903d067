import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from timm.layers import resample_abs_pos_embed
from torch import nn
from torch.testing import assert_close

import vit
from tests.helpers import randomized, tiny_model
from vit.model.architecture import StackConfig
from vit.nn.attention import Attention, fused_attention, plain_attention
from vit.nn.encoder import Encoder, Residual
from vit.nn.mimetic import initialize_mimetic
from vit.nn.onednn import attend_by_image
from vit.nn.positions import sincos_2d


@pytest.mark.parametrize(("name", "millions"), {"Ti": 5.7, "S": 22.1, "B": 86.6, "L": 304.3, "H": 632.0}.items())
def test_presets_have_the_published_sizes(name, millions):
    with torch.device("meta"):
        network = vit.ViT(vit.ViTConfig.preset(name))
    assert sum(weight.numel() for weight in network.parameters()) / 1e6 == pytest.approx(millions, abs=0.06)


@pytest.mark.parametrize("attend", [fused_attention, plain_attention])
def test_attention_matches_torch(attend):
    ours = randomized(Attention(width=12, heads=3))
    theirs = nn.MultiheadAttention(12, 3, batch_first=True)
    parts = ours.query, ours.key, ours.value
    theirs.in_proj_weight.data = torch.cat([part.weight for part in parts])
    theirs.in_proj_bias.data = torch.cat([part.bias for part in parts])
    theirs.out_proj.load_state_dict(ours.output.state_dict())
    tokens, context, mask = torch.randn(2, 4, 12), torch.randn(2, 5, 12), torch.ones(4, 5).tril().bool()
    assert_close(ours(tokens, context, mask, attend=attend), theirs(tokens, context, context, attn_mask=~mask)[0])


def test_attention_in_groups_of_images_is_the_same():
    inputs = (*torch.randn(3, 5, 6, 197, 4), None)
    assert_close(attend_by_image(*inputs), fused_attention(*inputs))


@given(st.integers(1, 6), st.randoms())
def test_the_encoder_ignores_order_and_may_skip_unwanted_tokens(keep, random):
    encoder = randomized(Encoder(StackConfig(width=8, depth=2, heads=2)))
    tokens, order = torch.randn(2, 6, 8), random.sample(range(6), 6)
    assert_close(encoder(tokens[:, order], keep=keep), encoder(tokens)[:, order][:, :keep], atol=1e-4, rtol=0)


@given(
    pooling=st.sampled_from(["class", "mean", "class+mean", "class+distillation", "attention"]),
    positions=st.sampled_from(["learned", "sincos"]),
    position_mode=st.sampled_from(["add", "concat"]),
    grid=st.tuples(st.integers(1, 6), st.integers(2, 6)),
)
def test_every_variant_sees_where_patches_are_and_not_its_batch(grid, **variant):
    network = tiny_model(**variant).network
    images = torch.randn(2, 3, 4 * grid[0], 4 * grid[1], generator=torch.Generator().manual_seed(0))
    logits = network(images)
    assert_close(network(images[:1]), logits[:1], atol=1e-4, rtol=0)
    assert not torch.allclose(network(images.roll(4, dims=-1)), logits, atol=1e-5)
    logits.sum().backward()
    assert all(weight.grad is not None for weight in network.parameters())


@pytest.mark.parametrize(
    "variant",
    [
        {"norm_before_encoder": True, "projection_width": 5, "normalize_features": True},
        {"pooling": "attention", "registers": 1},
        {"pooling": "class+distillation", "positions": "rotary", "activation": "swiglu"},
    ],
)
def test_shortcuts_change_nothing_and_every_weight_has_one_layer(variant):
    network, images = tiny_model(depth=3, **variant).network, torch.randn(2, 3, 16, 24)
    logits, grid = network(images), network.grid(images)
    assert_close(network.head(network.features(images, attend=plain_attention)), logits, atol=1e-4, rtol=0)
    for start in range(4):
        cached = network.encode(network.tokens(images), grid, stop=start)
        assert_close(network.head(network.features_from(cached, grid, start)), logits, atol=1e-4, rtol=0)
    names = {weight: name for name, weight in network.named_parameters()}
    first, *blocks, last = ([names.pop(weight) for weight in layer] for layer in network.layers())
    assert not names
    assert all(name.startswith(f"encoder.blocks.{index}.") for index, block in enumerate(blocks) for name in block)
    assert {"prefix", "patches.projection.weight"} <= set(first)
    assert {"norm.weight", "head.weight"} <= set(last)


def test_checkpointing_reruns_each_block_for_the_same_gradients():
    network, images = tiny_model(positions="rotary", drop_path=0.3).network.train(), torch.randn(4, 3, 16, 16)

    def gradient_and_attention_calls():
        calls = []
        torch.manual_seed(0)
        logits = network(images, attend=lambda *inputs: calls.append(1) or fused_attention(*inputs))
        return torch.autograd.grad(logits.sum(), network.prefix)[0], len(calls)

    plain = gradient_and_attention_calls()
    network.encoder.checkpoint_activations = True
    assert_close(gradient_and_attention_calls(), (plain[0], 2 * plain[1]))


def test_sincos_follows_big_vision():
    table = sincos_2d((3, 5), 12, torch.device("cpu"))
    frequencies = [1, 1e-2, 1e-4]
    expected = [wave(place * f) for place in (4, 2) for wave in (math.sin, math.cos) for f in frequencies]
    assert_close(table[2, 4], torch.tensor(expected))


def test_a_2x8_grid_is_resampled_to_4x4_as_timm_does():
    model = tiny_model(image_size=(8, 32))
    resized = model.at_size(16).network
    expected = resample_abs_pos_embed(model.network.positions.table.reshape(1, 16, 16), [4, 4], [2, 8], 0)
    assert_close(resized.positions.table.reshape(1, 16, 16), expected)
    assert torch.equal(resized.prefix, model.network.prefix)
    images = torch.randn(1, 3, 16, 16)
    assert_close(resized(images), model.network(images))


def test_drop_path_drops_whole_samples_and_keeps_the_mean():
    torch.manual_seed(0)
    residual = Residual(StackConfig(), drop_path=0.25)
    tokens, branch = torch.zeros(4000, 2, 3), torch.ones(4000, 2, 3)
    dropped = residual(tokens, branch)
    assert (dropped == dropped[:, :1, :1]).all()
    assert (dropped == 0).float().mean() == pytest.approx(0.25, abs=0.02)
    assert dropped.mean() == pytest.approx(1, abs=0.03)
    assert torch.equal(residual.eval()(tokens, branch), branch)


def test_mimetic_products_lean_to_the_identity():
    torch.manual_seed(0)
    network = vit.ViT(vit.ViTConfig(image_size=16, patch_size=4, width=64, depth=1, heads=1))
    initialize_mimetic(network)
    attention = network.encoder.blocks[0].attention
    assert (attention.query.weight.T @ attention.key.weight).diag().mean().item() == pytest.approx(0.7, abs=0.05)
    assert (attention.output.weight @ attention.value.weight).diag().mean().item() == pytest.approx(-0.4, abs=0.05)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [({"image_size": 30}, "multiple of the patch"), ({"heads": 5}, "divide"), ({"pooling": "max"}, "class, mean")],
)
def test_impossible_shapes_are_refused(settings, cause):
    with pytest.raises(vit.VitError, match=cause):
        vit.ViTConfig(**settings)
