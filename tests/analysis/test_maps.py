from concurrent.futures import ThreadPoolExecutor
from functools import reduce

import numpy as np
import pytest
import timm
import torch
from PIL import Image

import vit
from tests.helpers import photo, tiny_model
from tests.weights.test_parity import ASSETS, save_timm


@pytest.mark.parametrize("changes", [{}, {"global_pool": "avg"}])
def test_maps_equal_the_papers_matrix_products_on_timms_attention(tmp_path, changes):
    model, weights = save_timm(tmp_path, "vit_tiny_patch16_224", **changes), []
    for block in model.blocks:
        block.attn.fused_attn = False
        block.attn.attn_drop.register_forward_hook(lambda *call: weights.append(call[-1]))
    logits = model(timm.data.create_transform(**timm.data.resolve_model_data_config(model))(photo())[None])
    gradients = torch.autograd.grad(logits[0, 4], weights)

    def pooled(matrix):
        row = matrix[..., 1:, :].mean(-2) if changes else matrix[..., 0, :]
        return row[..., 1:].unflatten(-1, (4, 4)).detach().numpy()

    rollout = reduce(torch.matmul, [(w[0].mean(0) + torch.eye(17)) / 2 for w in reversed(weights)])
    useful = [(w * g)[0].relu().mean(0) + torch.eye(17) for w, g in zip(weights, gradients, strict=True)]
    classifier = vit.load(tmp_path, precision="fp32", device="cpu")
    ours = vit.explain(classifier, photo(), label=4)
    assert np.allclose(ours.rollout, pooled(rollout), atol=1e-5)
    assert np.allclose(ours.heads, pooled(weights[-1][0]), atol=1e-5)
    assert np.allclose(ours.class_map, pooled(reduce(torch.matmul, reversed(useful))), atol=1e-5)
    assert ours.target.score == pytest.approx(logits.softmax(1)[0, 4].item(), abs=1e-5)
    assert all(weight.grad is None for weight in classifier.network.parameters())


def test_attention_pooling_weighs_the_rollout(tmp_path):
    model, weights = save_timm(tmp_path, "vit_base_patch16_siglip_224", reg_tokens=1), []
    for block in model.blocks:
        block.attn.fused_attn = False
        block.attn.attn_drop.register_forward_hook(lambda *call: weights.append(call[-1][0].mean(0)))
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    patches, pool = model.forward_features(transform(photo())[None])[0, 1:], model.attn_pool
    query, keys = pool.q(pool.latent).view(3, 8), pool.kv(patches)[:, :24].view(16, 3, 8)
    heads = (torch.einsum("he,mhe->hm", query, keys) / 8**0.5).softmax(-1)
    rollout = reduce(torch.matmul, [(w + torch.eye(17)) / 2 for w in reversed(weights)])
    ours = vit.explain(vit.load(tmp_path, precision="fp32", device="cpu"), photo())
    assert np.allclose(ours.heads.reshape(3, 16), heads.detach().numpy(), atol=1e-5)
    assert np.allclose(ours.rollout.ravel(), (heads.mean(0) @ rollout[1:, 1:]).detach().numpy(), atol=1e-5)


@pytest.mark.parametrize("precision", ["fp32", "auto"])
def test_threads_explain_and_predict_with_one_classifier(model_folder, precision):
    classifier, images = vit.load(model_folder, precision=precision), [photo(seed=seed) for seed in range(24)]

    def work(image):
        with torch.inference_mode():  # as a server's handler might
            return vit.explain(classifier, image).class_map, classifier.logits(image)

    expected = [work(image) for image in images]
    with ThreadPoolExecutor(4) as pool:
        for (heat, logits), (alone, logits_alone) in zip(pool.map(work, images), expected, strict=True):
            assert np.allclose(heat, alone, atol=1e-6)
            assert np.allclose(logits, logits_alone, atol=1e-5)
    assert not any(module._forward_hooks for module in classifier.network.modules())


def test_the_view_is_the_very_pixels_that_the_model_saw(tmp_path):
    tiny_model(labels=(), image_size=(32, 64), pooling="class+mean", registers=2).save(tmp_path)
    classifier, image = vit.load(tmp_path), photo(500, 375)
    explanation = vit.explain(classifier, image)
    assert (explanation.rollout.shape, explanation.class_map) == ((8, 16), None)
    assert np.array_equal(explanation.view, classifier.pixels(image))
    shown = np.asarray(explanation.picture())[-224:, :448]
    assert np.array_equal(shown, classifier.pixels(image).repeat(7, axis=0).repeat(7, axis=1))


def test_the_command_overwrites_nothing(vit_command, model_folder, tmp_path):
    (tmp_path / "more").mkdir()
    for name in ("a.png", "more/a.png"):
        photo().save(tmp_path / name)
    (tmp_path / "bad.jpg").touch()
    status, _, err = vit_command("explain", tmp_path, "--model", model_folder, "--out", tmp_path, "--label", "fox")
    assert (status, "bad.jpg" in err) == (1, True)
    sizes = {path.stem: Image.open(path).size for path in tmp_path.glob("*.png")}
    assert (sorted(sizes), sizes["a"]) == (["a", "a-2", "a-2-heads", "a-3", "a-3-heads"], (50, 37))


@pytest.mark.hub
@pytest.mark.parametrize("name", ["chelsea.png", "coffee.png", "rocket.jpg"])
def test_deleting_the_class_maps_top_patches_hurts_more_than_random_ones(name):
    classifier = vit.load("small", precision="fp32")
    explanation, pixels = vit.explain(classifier, ASSETS / name), classifier.pixels(ASSETS / name)
    maps = [explanation.class_map, *np.random.default_rng(0).random((3, 14, 14))]
    masks = [np.kron(heat > np.quantile(heat, 0.7), np.ones((16, 16)))[..., None] for heat in maps]
    logits = classifier.engine.logits(np.where(masks, 128, pixels).astype(np.uint8))[:, explanation.target.index]
    assert logits[0] < logits[1:].mean()
