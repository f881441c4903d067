"""A loaded model among changing files, threads and processes."""

import argparse
import multiprocessing
import pickle
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import torch

import vit
from tests.helpers import photo, randomized, tiny_model
from vit.cli.common import add_model_options, open_model
from vit.data.duplicates.leakage import find_record
from vit.storage.split_record import FILE_NAME, SplitRecord
from vit.weights.detach import detached
from vit.weights.load import load_model

PHOTOS = [photo(seed=seed) for seed in range(7)]


@pytest.fixture
def three_threads():
    torch.set_num_threads(3)
    yield
    torch.set_num_threads(1)


def as_a_command(folder, precision):
    parser = argparse.ArgumentParser()
    add_model_options(parser, None)
    return open_model(parser.parse_args([f"--model={folder}", f"--precision={precision}"]), predict_only=True)


@pytest.mark.parametrize("precision", ["auto", "fp32"])
@pytest.mark.parametrize("open_it", [vit.load, as_a_command])
def test_overwriting_the_files_changes_nothing(tmp_path, open_it, precision):
    model = tiny_model()
    model.save(tmp_path / "live")
    expected = vit.load(tmp_path / "live", precision=precision).logits(PHOTOS)
    classifier = open_it(tmp_path / "live", precision=precision)
    randomized(model.network, seed=1)
    model.save(tmp_path / "new")
    shutil.copyfile(tmp_path / "new/model.safetensors", tmp_path / "live/model.safetensors")  # in place, as cp does
    assert not np.allclose(vit.load(tmp_path / "live").logits(PHOTOS), expected, atol=0.1)
    assert np.array_equal(classifier.logits(PHOTOS), expected)
    maps = Path("/proc/self/maps")
    assert not maps.exists() or str(tmp_path / "live") not in maps.read_text()  # so truncating it is harmless too


def test_weights_that_share_memory_survive_being_copied(tmp_path):
    tiny_model(width=64).save(tmp_path)
    for network in (load_model(tmp_path).network, tiny_model(width=64).network):
        first, second = (block.mlp.up for block in network.encoder.blocks)
        second.weight = torch.nn.Parameter(first.weight.data)
        expected = first.weight.clone()
        detached(network)
        assert torch.equal(second.weight, expected)


def test_threads_share_a_classifier_and_leave_its_network_alone(model_folder):
    expected = [vit.load(model_folder).predict(image) for image in PHOTOS]
    classifier = vit.load(model_folder)
    network = classifier.network.train()

    def predict(image):
        assert classifier.network is network
        return classifier.predict(image)

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(predict, PHOTOS * 3)) == expected * 3
    assert network.training


def test_no_thread_of_the_caller_ever_sees_another_thread_count(model_folder, three_threads):
    classifier, inside, outside = vit.load(model_folder, precision="fp32", device="cpu"), [], []

    def look(*_):
        inside.append(torch.get_num_threads())
        with ThreadPoolExecutor(1) as newcomer:
            outside.append(newcomer.submit(torch.get_num_threads).result())

    expected = [classifier.logits(image) for image in PHOTOS]
    classifier.network.input_norm.register_forward_hook(look)
    assert np.allclose(classifier.logits(PHOTOS), expected, atol=1e-5)
    assert (inside, outside, torch.get_num_threads()) == ([1] * 3, [3] * 3, 3)


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="this system cannot fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_predicts_and_loads(tmp_path, three_threads):
    tiny_model(width=128, image_size=64).save(tmp_path)  # large enough for torch to use its threads
    classifier = vit.load(tmp_path, device="cpu")
    expected = classifier.logits(photo())

    def work():
        for model in (classifier, vit.load(tmp_path, device="cpu")):
            assert np.allclose(model.logits(photo()), expected, atol=0.05)

    child = multiprocessing.get_context("fork").Process(target=work)
    child.start()
    child.join(60)
    child.kill()
    assert (child.exitcode, torch.get_num_threads()) == (0, 3)


def test_a_used_classifier_and_its_results_pickle_without_the_files(model_folder, tmp_path):
    classifier = vit.load(shutil.copytree(model_folder, tmp_path / "model"))
    expected = classifier.predict(photo())
    shutil.rmtree(tmp_path / "model")
    copy, predictions = pickle.loads(pickle.dumps((classifier, expected)))
    assert copy.predict(photo()) == predictions == expected
    assert predictions.decision == [expected[0].label]


def test_a_pickle_works_on_a_processor_without_bf16(model_folder, monkeypatch):
    monkeypatch.setattr("vit.infer.torch_engine.has_fast_bf16", lambda device: True)
    pickled = pickle.dumps(vit.load(model_folder))
    monkeypatch.setattr("vit.infer.torch_engine.has_fast_bf16", lambda device: False)
    assert pickle.loads(pickled).predict(photo()) == vit.load(model_folder, precision="fp32").predict(photo())


@pytest.mark.parametrize("change", ["same size", "other size", "removed", "weight"])
def test_a_replaced_head_is_refused(model_folder, tmp_path, change):
    classifier = vit.load(model_folder)
    features, network = classifier.embed(photo()), classifier.network
    if change == "weight":
        network.head.weight = torch.nn.Parameter(torch.zeros(2, 16))
    else:
        network.head = torch.nn.Identity() if change == "removed" else torch.nn.Linear(16, 6 if "same" in change else 2)
    for method in (classifier.predict, classifier.stream, classifier.logits):
        with pytest.raises(vit.VitError, match="head was replaced"):
            method(photo())
    with pytest.raises(vit.VitError, match="head was replaced"):
        classifier.save(tmp_path)
    assert np.array_equal(classifier.embed(photo()), features)


def test_the_advice_for_a_replaced_head_works(model_folder, tmp_path):
    network = vit.load(model_folder).network
    network.head = torch.nn.Linear(16, 2)
    vit.save_model(network, tmp_path, classes=["yes", "no"])
    assert {prediction.label for prediction in vit.load(tmp_path).predict(photo())} == {"yes", "no"}


def test_training_a_network_that_was_read_earlier_reaches_predictions(model_folder):
    classifier = vit.load(model_folder)
    network, before = classifier.network, classifier.embed(photo())
    with torch.no_grad():
        network.encoder.blocks[0].mlp.up.weight.zero_()
    assert not np.allclose(classifier.embed(photo()), before, atol=0.01)


def test_loading_in_inference_mode(model_folder):
    with torch.inference_mode():
        classifier = vit.load(model_folder)
    assert classifier.predict(photo()) == vit.load(model_folder).predict(photo())


def test_a_saved_copy_knows_its_training_images_also_after_a_change_of_directory(tmp_path, model_folder, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(model_folder, "model")
    SplitRecord(trained=np.array([7], np.uint64)).save(Path("model", FILE_NAME))
    classifier = vit.load("model")
    assert classifier.source == "model"
    monkeypatch.chdir("model")
    classifier.save(tmp_path / "copy")
    assert find_record(tmp_path / "copy").trained.tolist() == [7]
    vit.load(model_folder).save(tmp_path / "copy")
    assert find_record(tmp_path / "copy") is None
