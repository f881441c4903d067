import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close
from torch.utils._python_dispatch import TorchDispatchMode
from torchvision.transforms import v2

from tests.helpers import photo
from vit.data.augment import Augmentation, apply_augmentation, draw_augmentation, one_hot_targets
from vit.data.randaugment import OPERATIONS, apply_randaugment, get_parameters
from vit.model.preprocessing import Preprocessing
from vit.nn.hardware import normalize

PIXELS = v2.functional.pil_to_tensor(photo(24, 20)) // 2 + 30
BYTES = Preprocessing(mean=(0, 0, 0), std=(1 / 255,) * 3)


def augment(pixels, targets, settings, preprocessing, seed):
    return apply_augmentation(pixels, targets, draw_augmentation(pixels, settings, seed), settings, preprocessing)


def test_shift_is_torchvisions_reflect_and_crop():
    padded = v2.functional.pad(PIXELS, [2], padding_mode="reflect")
    expected = torch.stack([v2.functional.crop(padded, row, column, 20, 24) for row in range(5) for column in range(5)])
    assert torch.equal(outcomes(Augmentation(flip=False, shift=2)).byte().unique(dim=0), expected.unique(dim=0))


@pytest.mark.parametrize("fixed_shapes", [False, True])
@pytest.mark.parametrize("magnitude", [0, 9, 20, 30])
def test_each_randaugment_operation_is_torchvisions(magnitude, fixed_shapes, monkeypatch):
    theirs = v2.RandAugment(1, magnitude)
    names = {name.lower().replace("color", "saturation"): name for name in theirs._AUGMENTATION_SPACE}
    cases = np.random.default_rng(0).permutation([(choice, sign) for choice in range(14) for sign in (-1, 1)] * 2)
    pixels = torch.stack([v2.functional.pil_to_tensor(photo(48, 40, seed)) // 8 * 7 for seed in range(len(cases))])
    pixels[::3, 1] = 77  # a flat colour, which cannot be stretched
    parameters = get_parameters(cases[:, 0], cases[:, 1] * magnitude / 30, (40, 48))
    with monkeypatch.context() as patch:
        patch.setattr(torch.compiler, "is_compiling", lambda: fixed_shapes)
        results = apply_randaugment(pixels, magnitude, *map(torch.from_numpy, parameters))
    for image, result, (choice, sign) in zip(pixels, results, cases, strict=True):
        name = names[OPERATIONS[choice].replace("_", "")]
        scale, signed = theirs._AUGMENTATION_SPACE[name]
        amount = 0.0 if scale(31, 40, 48) is None else float(scale(31, 40, 48)[magnitude]) * (sign if signed else 1)
        look = v2.InterpolationMode.BILINEAR, {"others": [128.0] * 3}
        expected = theirs._apply_image_or_video_transform(image, name, amount, *look)
        assert (result.int() - expected).abs().max() <= 1, name


def test_randaugment_gives_torchvisions_outcomes_at_its_rates():
    torch.manual_seed(0)
    theirs = v2.RandAugment(1, 9, interpolation=v2.InterpolationMode.BILINEAR, fill=128)
    drawn = torch.stack([theirs(PIXELS) for _ in range(600)])
    ours = torch.cat([outcomes(Augmentation(flip=False, randaugment=1), seed) for seed in range(3)])
    kinds = ours.unique(dim=0)
    in_ours, in_theirs = ((kinds[:, None] - batch[None]).abs().flatten(2).amax(2) <= 1 for batch in (ours, drawn))
    assert in_theirs.any(0).all()
    assert (in_ours.float().mean(1) - in_theirs.float().mean(1)).abs().max() < 0.06


class Calls(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.names, self.blocking_copies = [], 0

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        self.names.append(str(operator))
        if operator is torch.ops.aten._to_copy.default and kwargs.get("device", args[0].device) != args[0].device:
            self.blocking_copies += not kwargs.get("non_blocking")
        return operator(*args, **(kwargs or {}))


@pytest.mark.parametrize("device", ["meta", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_no_batch_makes_more_operator_calls_or_waits_for_the_device(device):
    """Reading a value from a meta tensor raises, and so does mixing it with one on the host."""
    settings = Augmentation(shift=2, any_orientation=True, randaugment=2, erase=0.3, mixup=0.8, cutmix=1)
    traces = []
    for count in (2, 256):
        pixels = torch.zeros(count, 3, 16, 16, dtype=torch.uint8, device=device)
        labels = torch.zeros(count, dtype=torch.long, device=device)
        with Calls() as calls:
            augment(pixels, one_hot_targets(labels, 5), settings, BYTES, seed=count)
            normalize(pixels, BYTES)
        assert calls.blocking_copies == 0
        assert "aten._local_scalar_dense.default" not in calls.names
        assert sum("grid_sampler" in name for name in calls.names) == 2
        traces.append(len(calls.names))
    assert traces[0] == traces[1]
    host = torch.zeros(1)
    with Calls() as control:
        host.to(device)
    assert control.blocking_copies == 1


def test_both_ways_to_normalize_are_torchvisions():
    settings = Preprocessing(mean=(0.485, 0.456, 0.406), std=(0.229, 0.224, 0.225))
    expected = v2.functional.normalize(PIXELS[None] / 255, settings.mean, settings.std)
    assert torch.equal(normalize(PIXELS[None], settings), expected)
    assert_close(normalize(PIXELS[None], settings, exact=False), expected)


def test_finished_floats_are_left_as_they_are():
    images = torch.randn(8, 3, 4, 4)
    assert torch.equal(augment(images, torch.eye(8), Augmentation(randaugment=2), Preprocessing(), 0)[0], images)


def outcomes(settings, seed=0, pixels=PIXELS):
    return augment(pixels.expand(200, -1, -1, -1), torch.ones(200, 1), settings, BYTES, seed)[0].round()


def test_each_image_chooses_for_itself_and_the_seed_decides():
    flipped = (outcomes(Augmentation()) == PIXELS.flip(-1)).flatten(1).all(1)
    assert 70 < flipped.sum() < 130
    everything = Augmentation(shift=2, randaugment=2, erase=0.3, mixup=0.8, cutmix=1)
    assert len(outcomes(everything).unique(dim=0)) == 200
    assert torch.equal(outcomes(everything), outcomes(everything))
    assert not torch.equal(outcomes(everything), outcomes(everything, seed=1))


def test_flips_and_colour_changes_can_be_turned_off():
    assert (outcomes(Augmentation(flip=False)) == PIXELS).all()
    orange = torch.tensor([200, 120, 30], dtype=torch.uint8)[:, None, None].expand(3, 20, 24)
    centres = outcomes(Augmentation(colour=False, randaugment=1), pixels=orange)[:, :, 10, 12]
    assert (centres - orange[:, 0, 0]).abs().max() <= 1


@pytest.mark.parametrize(("width", "flip", "count"), [(20, True, 8), (20, False, 4), (24, True, 4)])
def test_any_orientation_gives_every_turn_that_keeps_the_shape(width, flip, count):
    pixels = PIXELS[..., :width]
    views = [np.rot90(view, turn, (1, 2)) for view in (pixels, pixels.flip(-1))[: 1 + flip] for turn in range(4)]
    expected = torch.tensor(np.array([view for view in views if view.shape == pixels.shape])).unique(dim=0)
    assert len(expected) == count
    assert torch.equal(
        outcomes(Augmentation(flip=flip, any_orientation=True), pixels=pixels).byte().unique(dim=0), expected
    )


def test_erasing_covers_one_rectangle_in_the_given_share_of_images():
    erased = augment(torch.zeros(400, 3, 32, 32), torch.ones(400, 1), Augmentation(erase=0.25), BYTES, 0)[0][:, 0] != 0
    areas = erased.sum(dim=(1, 2))
    assert torch.equal(areas, erased.any(1).sum(1) * erased.any(2).sum(1))
    assert 70 < (areas > 0).sum() < 130
    assert 0.01 < areas[areas > 0].min() / 1024 < areas.max() / 1024 < 0.37


@given(st.integers(1, 9), st.sampled_from([(0.8, 0), (0, 1), (0.8, 1)]), st.integers(0, 99))
def test_mixed_targets_are_the_shares_of_the_pixels(count, alphas, seed):
    targets = torch.eye(count)
    images = targets[:, :, None, None].expand(-1, -1, 9, 12)  # a channel for each image
    settings = Augmentation(mixup=alphas[0], cutmix=alphas[1])
    mixed, weights = augment(images, targets, settings, BYTES, seed)
    assert_close(mixed.mean(dim=(2, 3)), weights)
    assert_close(weights.sum(1), torch.ones(count))
    if not settings.mixup:
        assert set(mixed.unique().tolist()) <= {0, 1}
