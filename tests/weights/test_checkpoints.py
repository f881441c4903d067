"""Checkpoints of other programs' training loops."""

from argparse import Namespace

import pytest
import timm
import torch
import torchvision
import yaml
from safetensors.torch import load_file, save_file
from timm.utils import CheckpointSaver, ModelEmaV3
from torch import nn

import vit
from tests.helpers import photo, randomized
from tests.weights.test_parity import exact, gap, save_timm
from vit.weights.load import load_model

IMAGES = torch.randn(1, 3, 32, 32)


@pytest.fixture
def network():
    return randomized(torchvision.models.VisionTransformer(32, 8, 1, 3, 24, 40, num_classes=5)).eval()


def get_lightning_state(network):
    return nn.ModuleDict({"model": network, "criterion": nn.CrossEntropyLoss(torch.ones(5))}).state_dict()


def assert_same_logits(path, network, **options):
    assert torch.allclose(load_model(path, **options).network(IMAGES), network(IMAGES), atol=1e-4)


@pytest.mark.parametrize(
    "build_checkpoint",
    [
        lambda network: network.state_dict(prefix="module."),
        lambda network: network.state_dict(prefix="_orig_mod.module."),
        lambda network: {"epoch": 3, "model_state_dict": network.state_dict()},
        lambda network: {"model": "vit_b_16", "state_dict": network.state_dict(prefix="net._orig_mod.")},
        lambda network: {"epoch": 3, "state_dict": get_lightning_state(network)},
        lambda network: torch.optim.swa_utils.AveragedModel(network).state_dict(),
    ],
)
def test_a_wrapped_state_dict_loads(tmp_path, network, build_checkpoint):
    torch.save(build_checkpoint(network), tmp_path / "vit.ckpt")
    assert_same_logits(tmp_path / "vit.ckpt", network, heads=3)


@pytest.mark.parametrize("name", ["heads", "heads.head"])
def test_a_head_may_follow_a_dropout_but_not_another_layer(tmp_path, network, name):
    network.set_submodule(name, nn.Sequential(nn.Dropout(), nn.Linear(24, 5)).eval())
    torch.save(network.state_dict(), tmp_path / "dropout.pth")
    assert_same_logits(tmp_path / "dropout.pth", network, heads=3)
    network.set_submodule(name, nn.Sequential(nn.Linear(24, 24), nn.Linear(24, 24)))
    torch.save(network.state_dict(), tmp_path / "two.pth")
    with pytest.raises(vit.VitError, match=r"more than one tensor for head\.weight"):
        load_model(tmp_path / "two.pth", heads=3)


def test_a_layer_outside_the_network_is_not_dropped(tmp_path, network):
    torch.save(nn.ModuleDict({"backbone": network, "classifier": nn.Linear(5, 2)}).state_dict(), tmp_path / "vit.pth")
    with pytest.raises(vit.VitError, match="keys are backbone, classifier"):
        load_model(tmp_path / "vit.pth", heads=3)


def test_a_directory_saved_from_a_compiled_model_loads(tmp_path):
    network = save_timm(tmp_path, "vit_tiny_patch16_224").eval()
    state = load_file(tmp_path / "model.safetensors")
    renamed = {"_orig_mod." + name.replace("head.", "head.1."): tensor.clone() for name, tensor in state.items()}
    save_file(renamed, tmp_path / "model.safetensors")
    assert_same_logits(tmp_path, network)


@pytest.mark.parametrize("task", ["classification", "multilabel"])
def test_the_output_of_timms_training_script_loads(tmp_path, task):
    shape = {"embed_dim": 24, "depth": 1, "num_heads": 2}
    data_options = {"img_size": 32, "mean": [0.1, 0.2, 0.3], "std": None, "crop_pct": 0.8, "interpolation": ""}
    arguments = {"model": "vit_base_patch16_224.mae", "model_kwargs": shape, "gp": "avg", "task": task} | data_options
    arguments["pretrained"] = task == "classification"
    network = timm.create_model(arguments["model"], num_classes=3, img_size=32, global_pool="avg", **shape)
    ema = ModelEmaV3(network)
    randomized(ema.module)
    optimizer = torch.optim.SGD(network.parameters())
    saver = CheckpointSaver(network, optimizer, Namespace(**arguments), ema, checkpoint_dir=str(tmp_path))
    saver.save_checkpoint(epoch=0, metric=1.0)
    transform = timm.data.create_transform(**timm.data.resolve_data_config(arguments, model=network))
    expected = ema.module(transform(photo())[None])
    classifier = exact(tmp_path)
    assert gap(classifier.logits(photo()), expected) < 1e-4
    assert classifier.config.multi_label == (task == "multilabel")
    assert classifier.config.license == ("cc-by-nc-4.0" if arguments["pretrained"] else None)

    stripped = tmp_path / "stripped.pth.tar"
    torch.save({"arch": arguments["model"], "state_dict": ema.module.state_dict()}, stripped)
    with pytest.raises(vit.VitError, match=r"args\.yaml"):
        vit.load(stripped)
    (tmp_path / "args.yaml").write_text(yaml.safe_dump(arguments))
    assert gap(exact(stripped).logits(photo()), expected) < 1e-4
