"""Compiled training steps, and the number of operator calls in an eager one."""

import copy

import pytest
import torch
import yaml
from torch.utils._python_dispatch import TorchDispatchMode

from tests.helpers import randomized, tiny_model
from tests.train.helpers import StopAt, assert_same_weights, describe_callback, fit_run, read_column, resume_run
from vit.data.augment import Augmentation, apply_augmentation, draw_augmentation
from vit.model.architecture import ViTConfig
from vit.nn.attention import fused_attention
from vit.nn.vit import ViT
from vit.train import ClassifierModule
from vit.train.compilation import compile_blocks
from vit.train.optimizers import Muon

NO_CALLBACKS = ["--trainer.callbacks=null"]
ON_CUDA = {"trainer__accelerator": "cuda", "trainer__devices": 1}
EVERY_AUGMENTATION = Augmentation(shift=2, any_orientation=True, randaugment=1, erase=0.5, mixup=0.8, cutmix=1)


@pytest.fixture(autouse=True)
def _reset_compiler():
    torch._dynamo.reset()
    torch._dynamo.utils.counters.clear()


def count_graphs():
    return torch._dynamo.utils.counters["stats"]["unique_graphs"]


def test_a_whole_step_compiles_to_one_graph_for_all_batches_and_agrees_with_eager():
    module = ClassifierModule(tiny_model(depth=1), classes=list("abc"))
    randomized(module.network).train()

    def run_step(pixels, targets, draws):
        preprocessing = module.config.preprocessing
        return module.compute_loss(*apply_augmentation(pixels, targets, draws, EVERY_AUGMENTATION, preprocessing))

    compiled = torch.compile(run_step, fullgraph=True, dynamic=False, backend="eager")
    for seed in range(3):
        pixels = torch.randint(256, (16, 3, 16, 16), dtype=torch.uint8, generator=torch.Generator().manual_seed(seed))
        inputs = pixels, torch.eye(3)[torch.arange(16) % 3], draw_augmentation(pixels, EVERY_AUGMENTATION, seed)
        expected = run_step(*inputs)
        torch.testing.assert_close(compiled(*inputs), expected)
    assert count_graphs() == 1


def test_muons_update_compiles_once_for_all_learning_rates():
    torch.manual_seed(0)
    eager, traced = (Muon([{"params": [weight], "muon": True}]) for weight in torch.ones(2, 8, 4).unbind())
    compiled = torch.compile(traced._update, fullgraph=True, backend="eager")
    for step, learning_rate in enumerate((0.1, 0.2, 0.3)):
        (expected,), (actual,) = (optimizer.param_groups[0]["params"] for optimizer in (eager, traced))
        expected.grad = actual.grad = torch.randn(8, 4)
        eager._update([expected], learning_rate, 0.1, use_bf16=False)
        update = compiled if step else traced._update  # step 0 creates the state
        update([actual], torch.tensor(learning_rate), 0.1, use_bf16=False)
    torch.testing.assert_close(actual, expected)
    assert count_graphs() == 1


def test_all_blocks_share_one_compiled_graph_whatever_their_drop_path(monkeypatch):
    compile_function = torch.compile
    monkeypatch.setattr(
        torch, "compile", lambda function, **_: compile_function(function, backend="eager", fullgraph=True)
    )
    network = randomized(ViT(ViTConfig(image_size=8, patch_size=4, width=8, heads=2, depth=6, drop_path=0.5))).train()
    with compile_blocks(network, dynamic=False):
        outputs = network(torch.ones(64, 3, 8, 8))
    assert count_graphs() == 1
    assert len(outputs.unique(dim=0)) > 20
    assert copy.deepcopy(network).encoder.blocks[5].mlp_residual.drop_path == 0.5


def test_a_compiled_run_agrees_with_eager_resumes_exactly_and_shares_checkpoints(colours, tmp_path):
    settings = {"model__architecture": {"patch_size": 4, "width": 8, "depth": 1, "heads": 1}}
    settings |= {"data__augmentation": {"crop": 1, "flip": False}}
    eager = fit_run(colours, tmp_path / "eager", **settings).directory
    assert count_graphs() == 0
    compiled = fit_run(colours, tmp_path / "compiled", model__compile=True, **settings).directory
    assert count_graphs() == 2  # the augmentation and the block
    assert read_column(compiled, "train_loss") == pytest.approx(read_column(eager, "train_loss"), abs=1e-3)
    stop = describe_callback(StopAt, batches=3, how="limit")
    fit_run(colours, tmp_path / "resumed", model__compile=True, trainer__callbacks=stop, **settings)
    resume_run(tmp_path / "resumed", NO_CALLBACKS)
    assert_same_weights(tmp_path / "resumed", compiled)
    fit_run(colours, tmp_path / "mixed", trainer__callbacks=stop, **settings)
    stop = yaml.dump(describe_callback(StopAt, batches=6, how="limit"), default_flow_style=True)
    resume_run(tmp_path / "mixed", ["--model.compile=true", f"--trainer.callbacks={stop}"])
    assert resume_run(tmp_path / "mixed", ["--model.compile=false", *NO_CALLBACKS]).is_complete
    assert read_column(tmp_path / "mixed", "train_loss") == pytest.approx(read_column(eager, "train_loss"), abs=1e-3)


class OperatorCounter(TorchDispatchMode):
    """Counts the calls that launch a kernel on a GPU, which views and detaches do not."""

    count = 0

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        self.count += not operator.is_view and operator is not torch.ops.aten._unsafe_view.default
        return operator(*args, **(kwargs or {}))


def test_an_eager_step_with_fused_attention_makes_at_most_900_operator_calls():
    module = ClassifierModule(tiny_model(depth=12), classes=list("abc"), layer_decay=0.8).train()
    optimizer = module.optimization.build_optimizer(module.group_parameters(), scaled_loss=False)
    settings, pixels = Augmentation(randaugment=1), torch.zeros(16, 3, 16, 16, dtype=torch.uint8)
    for _ in range(2):  # the first step creates the optimizer's state
        with OperatorCounter() as counter:
            draws = draw_augmentation(pixels, settings, 0)
            images, targets = apply_augmentation(
                pixels, torch.ones(16, 3), draws, settings, module.config.preprocessing
            )
            with torch.autocast("cpu", torch.bfloat16):
                logits = module.run_network(module.network, images, attend=fused_attention)
                loss = module.loss(logits, targets)
            loss.backward()
            module.configure_gradient_clipping(optimizer, 1.0)
            optimizer.step()
            optimizer.zero_grad()
    assert counter.count <= 900


def test_accumulated_gradients_never_alias_a_cuda_graphs_output(colours, tmp_path, monkeypatch):
    """A replayed graph writes each gradient to the same address. A mock stands in for it."""
    was_grad_none = []

    def mock_compile(function, mode=None, dynamic=None):
        def replay(network, *inputs, attend):
            weight = network.patches.projection.weight
            hook = weight.register_hook(lambda _: (was_grad_none.append(weight.grad is None), hook.remove())[1])
            return function(network, *inputs, attend=attend)

        return replay if mode else function

    settings = {"trainer__accumulate_grad_batches": 2, "model__optimizer": "muon"}
    fit_run(colours, tmp_path / "eager", **settings)
    monkeypatch.setattr(torch, "compile", mock_compile)
    fit_run(colours, tmp_path / "graphed", model__compile="reduce-overhead", **settings)
    assert was_grad_none == [False] * 8
    assert_same_weights(tmp_path / "graphed", tmp_path / "eager")


@pytest.mark.gpu
def test_cuda_graphs_with_accumulation_and_a_ramp(colours, tmp_path):
    settings = ON_CUDA | {"model__architecture": {"patch_size": 4, "width": 16, "depth": 2, "heads": 2}}
    settings |= {"trainer__max_epochs": 6, "trainer__accumulate_grad_batches": 2, "data__resolution_ramp": [0.5, 1]}
    fit_run(colours, eager := tmp_path / "eager", **settings)
    fit_run(colours, graphed := tmp_path / "graphed", model__compile="reduce-overhead", **settings)
    assert read_column(graphed, "train_loss") == pytest.approx(read_column(eager, "train_loss"), abs=0.02)


@pytest.mark.gpu
def test_a_compiled_run_on_cuda_agrees_with_eager(colours, tmp_path):
    settings = ON_CUDA | {"model__architecture": {"patch_size": 4, "width": 16, "depth": 2, "heads": 2}}
    eager = fit_run(colours, tmp_path / "eager", model__compile=False, **settings).directory
    compiled = fit_run(colours, tmp_path / "compiled", model__compile=True, **settings).directory
    assert count_graphs() == 3  # the augmentation, a block, and the last block, which computes only the class token
    assert read_column(compiled, "train_loss") == pytest.approx(read_column(eager, "train_loss"), abs=0.02)
