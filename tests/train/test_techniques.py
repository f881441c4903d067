"""Each training technique does what it says, and each test fails with the technique switched off."""

import copy

import pytest
import torch
from lightning.pytorch import Callback, Trainer
from lightning.pytorch.plugins import MixedPrecision
from torch.testing import assert_close

from tests.helpers import tiny_model
from vit.train import Augmentation, ClassifierModule, ImageData
from vit.train.optimizers import Muon

pytestmark = pytest.mark.filterwarnings("ignore")
CLASSES = ["blue", "green", "red"]


class StepRecorder(Callback):
    """The weights after each step, and the size of each batch's images."""

    def __init__(self):
        self.weights, self.sides, self.gradient_norms = [], [], []

    def on_train_start(self, trainer, module):
        self.weights.append(copy.deepcopy(module.network.state_dict()))

    def on_train_batch_end(self, trainer, module, outputs, batch, batch_idx):
        self.on_train_start(trainer, module)
        self.sides.append(batch[0].shape[-1])
        gradients = [weight.grad for weight in module.parameters() if weight.grad is not None]
        self.gradient_norms.append(torch.nn.utils.get_total_norm(gradients).item())


@pytest.fixture
def train_module(colours):
    def run(steps=1, trainer=(), data=(), before=None, **options):
        module, recorder = (
            ClassifierModule(tiny_model(CLASSES, depth=4), classes=CLASSES, warmup=0, **options),
            StepRecorder(),
        )
        quiet = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False, "limit_val_batches": 0}
        if before:
            before(module)
        images = ImageData(colours, batch_size=12, augmentation=Augmentation(crop=1), **dict(data))
        Trainer(max_steps=steps, accelerator="cpu", callbacks=[recorder], **quiet, **dict(trainer)).fit(module, images)
        return module, recorder

    return run


def test_the_ema_is_the_moving_average_of_the_steps(train_module):
    module, recorder = train_module(steps=12, average=0.6, lr=0.05)
    expected = recorder.weights[0]["head.weight"]
    for step, weights in enumerate(recorder.weights[1:], 1):
        decay = min(0.6, 1 - max(1, step - 1) ** (-2 / 3))  # timm's warm-up
        expected = decay * expected + (1 - decay) * weights["head.weight"]
    assert_close(module.to_model().network.head.weight, expected)
    assert not torch.allclose(expected, module.network.head.weight, atol=1e-3)


def test_activation_checkpointing_runs_blocks_twice_for_the_same_weights(train_module):
    calls, ends = {False: [], True: []}, {}
    for is_checkpointed, counted in calls.items():

        def count(module, counted=counted):
            module.network.encoder.blocks[0].mlp.up.register_forward_hook(lambda *_: counted.append(1))

        ends[is_checkpointed] = train_module(steps=2, before=count, checkpoint_activations=is_checkpointed)[1].weights[
            -1
        ]
    assert (len(calls[False]), len(calls[True])) == (2, 4)
    assert_close(ends[True], ends[False])


def test_clipping_bounds_the_gradient(train_module):
    assert train_module()[1].gradient_norms[0] > 0.1
    assert train_module(trainer={"gradient_clip_val": 0.01})[1].gradient_norms[0] == pytest.approx(0.01, rel=1e-3)


def test_freezing_keeps_the_embeddings_and_the_lower_blocks(train_module):
    before, after = train_module(freeze=0.5)[1].weights
    changed = {".".join(name.split(".")[:3]) for name in before if not torch.equal(before[name], after[name])}
    assert changed == {"encoder.blocks.2", "encoder.blocks.3", "norm.weight", "norm.bias", "head.weight", "head.bias"}


def test_layer_decay_scales_each_blocks_step(train_module):
    """AdamW's first step moves each weight by its learning rate."""
    before, after = train_module(layer_decay=0.5, lr=0.016, weight_decay=0)[1].weights
    names = ["patches.projection", *(f"encoder.blocks.{block}.mlp.up" for block in range(4)), "head"]
    moved = [(after[f"{name}.weight"] - before[f"{name}.weight"]).abs().max().item() for name in names]
    assert moved == pytest.approx([0.001, 0.002, 0.004, 0.008, 0.016, 0.016], rel=1e-2)


def test_only_matrices_decay_and_only_the_blocks_use_muon():
    module = ClassifierModule(tiny_model(CLASSES), classes=CLASSES, optimizer="muon")
    names = {weight: name for name, weight in module.network.named_parameters()}
    roles = {names[weight]: role for role, weights in module.group_parameters().items() for weight in weights}
    for name, expected in {
        "prefix": (False, False),
        "positions.table": (False, False),
        "patches.projection.weight": (True, False),
        "encoder.blocks.0.mlp.up.weight": (True, True),
        "encoder.blocks.0.mlp.up.bias": (False, False),
        "head.weight": (True, False),
    }.items():
        assert (roles[name].decays, roles[name].muon) == expected


def test_the_ramp_trains_each_part_at_its_size(train_module):
    assert train_module(steps=9, data={"resolution_ramp": (0.5, 0.7, 1.0)})[1].sides == [8] * 3 + [12] * 3 + [16] * 3


@pytest.mark.parametrize("optimizer", ["adamw", "muon"])
def test_fp16_gradients_are_unscaled_before_clipping_and_the_step_is_not_one_by_one(train_module, optimizer):
    plugin = MixedPrecision("16-mixed", "cpu", torch.amp.GradScaler("cpu", init_scale=64))
    module, scaled = train_module(trainer={"plugins": [plugin], "gradient_clip_val": 1e3}, optimizer=optimizer)
    assert scaled.gradient_norms[0] == pytest.approx(train_module(optimizer=optimizer)[1].gradient_norms[0], rel=0.02)
    assert all(group["foreach"] and not group["fused"] for group in module.trainer.optimizers[0].param_groups)


def test_muon_updates_stacked_matrices_as_it_does_each_alone():
    torch.manual_seed(0)
    gradients = torch.randn(3, 8, 24) * torch.tensor([1, 100, 0.01])[:, None, None]
    together, alone = ([torch.zeros(8, 24, requires_grad=True) for _ in gradients] for _ in range(2))
    for weight, gradient in zip([*together, *alone], [*gradients, *gradients], strict=True):
        weight.grad = gradient.clone()
    for weights in (together, *([weight] for weight in alone)):
        Muon([{"params": weights, "muon": True}], lr=0.1).step()
    assert_close(torch.stack(together), torch.stack(alone), atol=2e-3, rtol=0)
    assert torch.stack(together).abs().amax(dim=(1, 2)).min() > 0.02
