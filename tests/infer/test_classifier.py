import itertools

import numpy as np
import pytest
import torch
from torch.testing import assert_close

import vit
from tests.helpers import photo, tiny_model
from vit.infer.tuning import tuned_copy
from vit.nn.hardware import has_fast_bf16


@pytest.fixture
def classifier(model_folder):
    return vit.load(model_folder, precision="fp32", device="cpu")


def test_scores_are_the_networks_softmax_for_every_kind_of_input(classifier, tmp_path):
    photo().save(tmp_path / "photo.png")
    array = np.array(photo())
    tensor = torch.from_numpy(array).permute(2, 0, 1)
    images = torch.tensor(classifier.pixels(photo())).permute(2, 0, 1)[None] / 127.5 - 1
    scores, indices = classifier.network(images)[0].softmax(0).topk(3)
    for source in (tmp_path / "photo.png", str(tmp_path / "photo.png"), photo(), array, array / 255, tensor / 255):
        predictions = classifier.predict(source, top_k=3)
        assert [p.index for p in predictions] == indices.tolist()
        assert [p.score for p in predictions] == pytest.approx(scores.tolist(), abs=1e-5)
    for several in (tmp_path, [array], array[None], tensor[None], iter([photo()]), np.array([tmp_path / "photo.png"])):
        assert classifier.predict(several, top_k=3) == [predictions]
    assert classifier.predict([]) == []


def test_bad_files_are_named_and_the_rest_done_in_order(classifier, tmp_path):
    for number in range(20):
        photo(seed=number).save(tmp_path / f"{number:02}.jpg")
    (tmp_path / "03.jpg").write_bytes((tmp_path / "03.jpg").read_bytes()[:-300])
    (tmp_path / "08.jpg").write_bytes(b"")
    (tmp_path / "19.jpg").write_text("<html>")
    classifier.engine.batch_size = 3
    results = list(classifier.stream([tmp_path]))
    assert [result.path for result in results] == sorted(map(str, tmp_path.iterdir()))
    for number, result in enumerate(results):
        if cause := {3: "truncated", 8: "empty", 19: "not an image"}.get(number):
            assert cause in result.error
        else:
            assert result.predictions[0].score == pytest.approx(classifier.predict(result.path)[0].score, abs=1e-5)
    with pytest.raises(vit.ImageError, match=r"03\.jpg"):
        classifier.predict(tmp_path)


def test_an_endless_stream_that_reuses_its_buffer(classifier):
    def frames():
        buffer = np.empty((37, 50, 3), np.uint8)
        for number in itertools.count():
            buffer[:] = photo(seed=number)
            yield buffer

    streamed = [result.predictions[0].score for result in itertools.islice(classifier.stream(frames()), 4)]
    assert streamed == pytest.approx([classifier.predict(photo(seed=n))[0].score for n in range(4)], abs=1e-5)


def test_classes_that_share_a_label_both_appear(tmp_path):
    tiny_model(labels=("crane", "cat", "crane")).save(tmp_path)
    assert sorted(p.index for p in vit.load(tmp_path).predict(photo()) if p.label == "crane") == [0, 2]


def test_a_change_to_the_network_reaches_predictions(model_folder):
    classifier = vit.load(model_folder)
    before = classifier.embed(photo())
    classifier.network.encoder.blocks[0].mlp.up.weight.data.zero_()
    assert not np.allclose(classifier.embed(photo()), before, atol=0.01)


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="no oneDNN")
@pytest.mark.parametrize("activation", ["gelu", "gelu_tanh", "quick_gelu"])
@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 2e-5), (torch.bfloat16, 0.1)])
def test_the_tuned_network_agrees_with_the_plain_one(activation, dtype, tolerance):
    if dtype == torch.bfloat16 and not has_fast_bf16(torch.device("cpu")):
        pytest.skip("this processor has no bf16")
    network, images = tiny_model(activation=activation).network, torch.randn(3, 3, 16, 16)
    with torch.inference_mode():
        expected = network(images)
        assert_close(tuned_copy(network, dtype)(images), expected, atol=tolerance, rtol=0)
        assert torch.equal(network(images), expected)


@pytest.mark.gpu
@pytest.mark.parametrize(("precision", "tolerance"), [("fp32", 1e-4), ("auto", 0.1)])
def test_cuda_agrees_with_the_cpu(classifier, model_folder, precision, tolerance):
    on_gpu = vit.load(model_folder, precision=precision)
    assert on_gpu.engine.device.type == "cuda"
    assert np.allclose(on_gpu.logits(photo()), classifier.logits(photo()), atol=tolerance)


def test_open_files_bad_links_and_raw_files(classifier, tmp_path):
    (tmp_path / "a.jpg").symlink_to("a.jpg")
    photo().save(tmp_path / "b.nef", "TIFF")
    photo().save(tmp_path / "c.png")
    link, raw, good = classifier.stream(tmp_path)
    assert ("symbolic links" in link.error, "raw file" in raw.error) == (True, True)
    with (tmp_path / "c.png").open("rb") as file:
        assert classifier.predict(file) == good.predictions
