import json
import pickle
import shutil
from unittest.mock import patch

import numpy as np
import pytest
import torch
import transformers

import vit
from tests.helpers import COLOURS, photo, write_classes
from tests.weights.families import save_family
from tests.weights.test_parity import ASSETS
from vit.infer.zero_shot import for_classes, zero_shot_head
from vit.model.classes import create_classes
from vit.model.tasks import SINGLE_LABEL
from vit.weights.text_tower import TextTower

LABELS = ["cat", "Granny-Smith", "dog"]
WORDS = ["cat", "granny smith", "dog"]


@pytest.fixture(scope="module")
def siglip(tmp_path_factory):
    folder = tmp_path_factory.mktemp("zero-shot") / "siglip2"
    save_family(folder, "siglip")
    return folder


@pytest.fixture(autouse=True)
def _in_a_folder_with_photos(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("VIT_CACHE", str(tmp_path / "cache"))
    (tmp_path / "photos").mkdir()
    for seed in range(5):
        photo(seed=seed).save(f"photos/{seed}.png")


@torch.no_grad()
def reference(source, texts, images, length=40):
    tokenizer = transformers.AutoTokenizer.from_pretrained(source)
    numbers = tokenizer(texts, padding="max_length", max_length=length, return_tensors="pt").input_ids
    pixels = transformers.AutoImageProcessor.from_pretrained(source, backend="pil")(images, return_tensors="pt")
    return transformers.AutoModel.from_pretrained(source)(input_ids=numbers, **pixels)


@pytest.mark.parametrize("multi_label", [False, True])
def test_the_command_scores_as_transformers_and_defaults_to_siglip2(vit_command, siglip, multi_label):
    shutil.copytree(siglip, "siglip2")  # a local folder wins over the alias
    options = ["--labels=cat, Granny-Smith, dog: a small dog", "--template=A photo of {}.", "--precision=fp32"]
    status, out, _ = vit_command(
        "predict", "photos/0.png", "--format=jsonl", *options, *["--multi-label"][:multi_label]
    )
    prompts = ["a photo of cat.", "a photo of granny smith.", "a photo of a small dog."]
    logits = reference(siglip, prompts, photo()).logits_per_image[0]
    expected = dict(zip(LABELS, (logits.sigmoid() if multi_label else logits.softmax(0)).tolist(), strict=True))
    assert status == 0
    assert {row["label"]: row["score"] for row in json.loads(out)["predictions"]} == pytest.approx(expected, abs=1e-5)


def test_several_templates_are_averaged(siglip):
    vectors = reference(siglip, ["a cat", "cat!", "a dog", "dog!"], photo()).text_embeds.reshape(2, 2, -1).sum(1)
    head = vit.load(siglip, labels=["cat", "dog"], template=["a {}", "{}!"], precision="fp32").network.head
    assert torch.cosine_similarity(head.weight, vectors).tolist() == pytest.approx([1, 1], abs=1e-6)


def test_it_saves_and_pickles_as_an_ordinary_model(siglip):
    classifier = vit.load(siglip, labels=LABELS)
    classifier.save("saved")
    for copy in (vit.load("saved"), pickle.loads(pickle.dumps(classifier))):
        assert copy.predict("photos") == classifier.predict("photos")
    with pytest.raises(vit.VitError, match="has no text encoder"):
        vit.load("saved", labels=["eel", "fox"])


def test_only_new_labels_are_embedded(siglip, tmp_path):
    def embedded(labels, source=siglip):
        with patch.object(TextTower, "embed", autospec=True, side_effect=TextTower.embed) as embed:
            logits = vit.load(source, labels=labels, template="{}").logits(photo())
        return [text for call in embed.call_args_list for text in call.args[1]], logits

    texts, first = embedded(["cat", "dog"])
    assert texts == ["cat", "dog"]
    texts, second = embedded(["dog", "eel", "cat"])
    assert (texts, second[[2, 0]].tolist()) == (["eel"], pytest.approx(first.tolist(), abs=1e-5))
    assert embedded(["cat", "dog"], shutil.copytree(siglip, "other"))[0] == ["cat", "dog"]
    for file in (tmp_path / "cache/texts").iterdir():
        file.write_bytes(file.read_bytes()[:-40])
    assert embedded(["cat", "dog"])[0] == ["cat", "dog"]


@pytest.mark.parametrize(
    ("options", "status", "cause"),
    [
        ([], 1, "--labels"),
        (["--labels=cat"], 2, "--multi-label"),
        (["--labels="], 2, "empty"),
        (["--labels=cat,dog", "--template=a photo"], 2, "has no {}"),
        (["--labels-file=gone.txt"], 1, "gone.txt"),
        (["--labels=0,1"], 0, "do not describe"),
    ],
)
def test_mistakes_get_a_message(vit_command, siglip, options, status, cause):
    done = vit_command("predict", "photos", "--model", siglip, *options)
    assert (done[0], cause in done[2]) == (status, True)


def test_clip_has_no_sigmoid(tmp_path):
    save_family(tmp_path / "clip", "clip")
    assert len(vit.load("clip", labels=LABELS).predict(photo())) == 3
    with pytest.raises(vit.VitError, match="multi-label"):
        vit.load("clip", labels=LABELS, multi_label=True)


def test_a_data_sets_class_names_make_the_head(siglip):
    headless, classes = vit.load(siglip, precision="fp32"), create_classes(LABELS)
    expected = vit.load(siglip, labels=WORDS, precision="fp32").logits(photo())
    assert np.allclose(for_classes(headless, classes, SINGLE_LABEL).logits(photo()), expected, atol=1e-4)
    weight, bias = zero_shot_head(siglip, classes)
    assert np.allclose(reference(siglip, WORDS, photo()).image_embeds.numpy() @ weight.T + bias, expected, atol=1e-4)


def test_numbered_classes_need_descriptions_or_a_template(siglip, model_folder):
    digits = create_classes("012")
    assert zero_shot_head(siglip, digits) is zero_shot_head(model_folder, create_classes(LABELS)) is None
    with pytest.raises(vit.VitError, match="do not describe"):
        for_classes(vit.load(siglip), digits, SINGLE_LABEL)
    assert for_classes(vit.load(siglip, template="the digit {}"), digits, SINGLE_LABEL).classes == digits


@pytest.mark.parametrize(
    "command",
    [
        ["evaluate", "data"],
        ["explain", "photos/0.png", "--out=maps", "--label=red"],
    ],
    ids=lambda command: command[0],
)
def test_other_commands_take_labels(vit_command, siglip, tmp_path, command):
    write_classes(tmp_path / "data", dict.fromkeys(COLOURS, 2))
    (tmp_path / "labels.txt").write_text("\n".join(COLOURS))
    status, _, err = vit_command(*command, "--model", siglip, "--labels-file=labels.txt")
    assert status == 0, err


def test_search_by_text_in_a_folder_and_in_its_embeddings(vit_command, siglip):
    shutil.copytree(siglip, "siglip2")
    expected = reference(siglip, ["a cat"], [photo(seed=seed) for seed in range(5)])
    cosines = (expected.image_embeds @ expected.text_embeds[0]).tolist()
    assert vit_command("embed", "photos", "--model=siglip2", "--precision=fp32", "--out=photos.npz")[0] == 0
    for place in ("photos", "photos.npz"):
        out = vit_command("similar", "--text", "A cat", place, "--precision=fp32", "--format=jsonl")[1]
        found = {row["path"]: row["similarity"] for row in map(json.loads, out.splitlines())}
        assert found == pytest.approx({f"photos/{seed}.png": cosines[seed] for seed in range(5)}, abs=1e-5)
        assert list(found.values()) == sorted(found.values(), reverse=True)


def test_text_is_never_embedded_by_other_weights_than_the_images(siglip, tmp_path, monkeypatch):
    shutil.copytree(siglip, "live")
    classifier = vit.load("live")
    monkeypatch.chdir("photos")
    assert len(vit.similar(classifier, text="cat", images=".")) == 5
    shutil.copyfile(siglip / "model.safetensors", tmp_path / "live/model.safetensors")
    with pytest.raises(vit.VitError, match="have changed"):
        vit.similar(classifier, text="cat", images=".")


@pytest.mark.hub
def test_siglip2_names_the_photos():
    classifier = vit.load(labels=["cat", "coffee", "rocket"])
    photos = [ASSETS / name for name in ("chelsea.png", "coffee.png", "rocket.jpg")]
    assert [predictions.decision for predictions in classifier.predict(photos)] == [["cat"], ["coffee"], ["rocket"]]
