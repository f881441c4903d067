"""Text embeddings and zero-shot logits against transformers and open_clip, from the string on."""

import json

import numpy as np
import pytest
import torch
import torch.nn.functional as F
import transformers
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from tokenizers import Tokenizer

import vit
from tests.helpers import photo
from tests.weights.families import TEXTS, save_family, save_gemma_tokenizer, save_open_clip
from tests.weights.test_parity import ASSETS, exact
from vit.model.classes import create_classes
from vit.weights import vocabulary
from vit.weights.load import load_model
from vit.weights.text_tower import has_text_tower, load_text_tower


def close(ours, theirs):
    return np.abs(ours - theirs.detach().numpy()).max() < 1e-4


def zero_shot(source, texts, folder):
    """The text embeddings, and the classifier that they make, after saving it."""
    tower = load_text_tower(source, exact=True)
    embeddings = tower.embed(texts)
    tower.head(load_model(source), create_classes(texts), embeddings).save(folder)
    return embeddings, exact(folder)


@torch.no_grad()
def check_against_transformers(source, texts, file, length, scratch):
    tokenizer = transformers.AutoTokenizer.from_pretrained(source)
    processor = transformers.AutoImageProcessor.from_pretrained(source, backend="pil")
    lower = [text.lower() for text in texts]
    numbers = tokenizer(lower, padding="max_length", max_length=length, truncation=True, return_tensors="pt").input_ids
    model = transformers.AutoModel.from_pretrained(source)
    theirs = model(input_ids=numbers, **processor(Image.open(file), return_tensors="pt"))
    embeddings, classifier = zero_shot(source, texts, scratch)
    assert close(embeddings, theirs.text_embeds)
    assert close(classifier.embed(file), theirs.image_embeds[0])
    assert close(classifier.logits(file), theirs.logits_per_image[0])
    assert not close(np.roll(embeddings, 1, axis=0), theirs.text_embeds)
    return theirs


@pytest.mark.parametrize("name", ["siglip", "clip"])
def test_transformers(tmp_path, name, caplog):
    save_family(tmp_path, name)
    photo().save(tmp_path / "photo.png")
    check_against_transformers(tmp_path, [*TEXTS, "dog " * 50], tmp_path / "photo.png", 40, tmp_path / "ours")
    assert "first 40 tokens" in caplog.text
    assert (load_text_tower(tmp_path).bias is None) == (name == "clip")
    assert not has_text_tower(tmp_path / "ours")


def test_open_clip_with_its_built_in_tokenizer(tmp_path):
    model, transform, tokenizer = save_open_clip(tmp_path)
    texts, image = model.encode_text(tokenizer(TEXTS), normalize=True), model.encode_image(transform(photo())[None])
    embeddings, classifier = zero_shot(tmp_path, TEXTS, tmp_path / "ours")
    assert close(embeddings, texts)
    assert close(classifier.logits(photo()), model.logit_scale.exp() * texts @ F.normalize(image)[0])


def test_clips_older_tokenizer_files_give_the_same(tmp_path):
    save_family(tmp_path, "clip")
    expected = load_text_tower(tmp_path, exact=True).embed(TEXTS)
    Tokenizer.from_file(str(tmp_path / "tokenizer.json")).model.save(str(tmp_path))
    (tmp_path / "tokenizer.json").unlink()
    assert np.array_equal(load_text_tower(tmp_path, exact=True).embed(TEXTS), expected)
    (tmp_path / "vocab.json").unlink()
    with pytest.raises(vit.VitError, match=r"no tokenizer\.json"):
        load_text_tower(tmp_path).embed(TEXTS)


def test_many_texts_at_the_default_precision_stay_close(tmp_path):
    save_family(tmp_path, "siglip")
    texts = [f"apple {number}" for number in range(40)]
    cosines = (load_text_tower(tmp_path).embed(texts) * load_text_tower(tmp_path, exact=True).embed(texts)).sum(axis=1)
    assert cosines.min() > 0.999


def test_texts_shared_among_cores_keep_their_order(tmp_path):
    save_family(tmp_path, "clip")
    tower, texts = load_text_tower(tmp_path, exact=True), [*TEXTS, "apple", "a dog"]
    expected = tower.embed(texts)
    torch.set_num_threads(2)
    try:
        assert np.allclose(tower.embed(texts), expected, atol=1e-5)
    finally:
        torch.set_num_threads(1)


def test_a_classifier_made_from_clip_has_no_text_tower(tmp_path):
    save_family(tmp_path, "clip-classifier")
    with pytest.raises(vit.VitError, match="has no text encoder"):
        load_text_tower(tmp_path)


def test_a_pruned_vocabulary_tokenizes_as_the_whole_one(tmp_path, monkeypatch):
    save_gemma_tokenizer(tmp_path)
    monkeypatch.setattr(vocabulary, "LARGE_FILE", 0)
    whole = Tokenizer.from_file(str(tmp_path / "tokenizer.json"))

    @given(st.lists(st.sampled_from([*" ".join(TEXTS).split(), " ", "a ", "<eos>", "▁"]) | st.text(max_size=3)))
    def check(words):
        text = "".join(words)
        assert vocabulary.tokenizer_for(tmp_path / "tokenizer.json", [text]).encode(text).ids == whole.encode(text).ids

    check()
    pruned = json.loads(vocabulary.tokenizer_for(tmp_path / "tokenizer.json", ["cat"]).to_str())
    assert len(pruned["model"]["merges"]) < 3


@pytest.mark.hub
@pytest.mark.parametrize("source", ["google/siglip2-base-patch16-224", "google/siglip-base-patch16-224"])
def test_real_siglip(source, tmp_path):
    texts = [*TEXTS, "This is a photo of a cup of coffee.", "a <b> 猫 🐈", "long " * 80]
    theirs = check_against_transformers(source, texts, ASSETS / "coffee.png", 64, tmp_path)
    assert close(exact(source).embed(ASSETS / "coffee.png"), theirs.vision_model_output.pooler_output[0])
    assert theirs.logits_per_image.argmax() == 3
