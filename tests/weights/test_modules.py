"""`create_model`, `create_transform` and `save_model`, against timm."""

import copy
import pickle

import numpy as np
import pytest
import timm
import torch
from torch import nn
from torch.testing import assert_close

import vit
from tests.helpers import photo, tiny_model
from tests.weights.test_parity import exact, gap, save_timm
from vit.storage.unfinished import set_unfinished
from vit.weights.modules import create_model, create_transform, save_model


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("vit_tiny_patch16_224", {}),
        ("vit_tiny_patch16_224", {"global_pool": "avg"}),
        ("vit_base_patch16_siglip_224", {}),
        ("vit_small_patch16_dinov3", {}),
    ],
)
def test_outputs_equal_timms(tmp_path, name, changes):
    theirs = save_timm(tmp_path, name, **changes)
    ours = create_model(tmp_path)
    assert ours.training
    images = create_transform(ours)(photo())[None]
    assert_close(images[0], timm.data.create_transform(**timm.data.resolve_model_data_config(theirs))(photo()))
    seen, blocks = [], []
    ours.encoder.blocks[-1].register_forward_hook(lambda *call: seen.append(call[-1]))
    for block in theirs.blocks:
        block.register_forward_hook(lambda *call: blocks.append(call[-1]))
    assert_close(ours(images), theirs(images), atol=1e-4, rtol=0)
    assert_close(seen[0], blocks[1], atol=1e-4, rtol=0)
    assert_close(ours.forward_intermediates(images, [-1, 0]), [blocks[1], blocks[0]], atol=1e-4, rtol=0)
    assert_close(ours.forward_features(images), theirs.forward_features(images), atol=1e-4, rtol=0)


def test_a_network_trained_in_ones_own_loop_opens_as_a_classifier(model_folder, tmp_path):
    network = create_model(model_folder, num_classes=np.int64(2), image_size=24, drop_path=0.1)
    assert torch.equal(network.prefix, vit.load(model_folder).network.prefix)
    augment = pickle.loads(pickle.dumps(create_transform(network, training=True)))
    batch = torch.stack([augment(photo()) for _ in range(4)])
    assert batch.shape == (4, 3, 24, 24)
    assert not (batch == batch[0]).all()
    network(batch).sum().backward()
    torch.optim.SGD(network.parameters(), 0.01).step()

    with pytest.raises(vit.VitError, match="classes="):
        save_model(network, tmp_path / "mine")
    save_model(torch.optim.swa_utils.AveragedModel(network), tmp_path / "mine", classes=["no", "yes"])
    classifier = exact(tmp_path / "mine")
    assert [entry.label for entry in classifier.classes] == ["no", "yes"]
    assert gap(classifier.logits(photo()), network.eval()(create_transform(network)(photo())[None])) < 1e-5


def test_class_names_stay_only_with_their_own_head(model_folder, tmp_path):
    network = copy.deepcopy(create_model(model_folder))
    save_model(network, tmp_path / "same")
    assert exact(tmp_path / "same").predict(photo()) == exact(model_folder).predict(photo())
    network.head = nn.Linear(16, 6, bias=False)
    with pytest.raises(vit.VitError, match="6 outputs"):
        save_model(network, tmp_path / "new")
    save_model(network, tmp_path / "new", classes=list("uvwxyz"), multi_label=True)
    assert exact(tmp_path / "new").config.multi_label


def test_without_a_head_or_without_the_weights(model_folder):
    images = torch.randn(1, 3, 16, 16)
    features = create_model(model_folder).features(images)
    assert_close(create_model(model_folder, num_classes=0)(images), features, atol=1e-5, rtol=0)
    assert not torch.allclose(create_model(model_folder, pretrained=False).features(images), features, atol=0.1)


def test_an_unfinished_model_is_reported(tmp_path, caplog):
    tiny_model().save(tmp_path)
    set_unfinished(tmp_path, True)
    create_model(tmp_path)
    assert caplog.text.count("is unfinished") == 1


def test_a_network_of_unknown_preprocessing_gets_no_transform():
    with pytest.raises(vit.VitError, match="create_model"):
        create_transform(tiny_model().network)
