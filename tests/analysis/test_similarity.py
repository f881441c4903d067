import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics.pairwise import cosine_similarity

import vit
from tests.helpers import photo, randomized, tiny_model


def test_embed_and_similar_agree_with_scikit_learn(vit_command, model_folder, tmp_path):
    for seed in range(12):
        photo(seed=seed).save(tmp_path / f"{seed:02}.png")
    (tmp_path / "05.png").write_text("damaged")
    assert vit_command("embed", tmp_path, "--model", model_folder, "--out", tmp_path / "all.npz")[0] == 1
    stored, query = np.load(tmp_path / "all.npz"), tmp_path / "07.png"
    assert np.allclose(stored["embeddings"], vit.load(model_folder).embed(stored["paths"]), atol=1e-5)
    cosines = cosine_similarity(stored["embeddings"])[stored["paths"].tolist().index(str(query))]
    _, out, _ = vit_command("similar", query, tmp_path, "--model", model_folder, "--top-k=4", "--format=jsonl")
    rows = [json.loads(line) for line in out.splitlines()]
    assert [row["path"] for row in rows] == stored["paths"][np.argsort(-cosines)[:4]].tolist()
    assert [row["similarity"] for row in rows] == pytest.approx(np.sort(cosines)[::-1][:4], abs=1e-3)


@pytest.fixture
def embedded(vit_command, model_folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("photos").mkdir()
    for seed in range(6):
        photo(seed=seed).save(f"photos/{seed}.png")
    for shard in range(2):
        vit_command("embed", "photos", "--model", model_folder, f"--shard={shard}/2", f"--out={shard}.npz")
    model = tiny_model()
    randomized(model.network.encoder.blocks[-1], seed=1)
    model.save("other")


def test_files_of_embeddings_are_searched_without_their_images(embedded, model_folder):
    classifier = vit.load(shutil.copytree(model_folder, "moved"), precision="fp32")
    expected = {match.path: match.similarity for match in vit.similar(classifier, photo(), "photos", top_k=6)}
    shutil.rmtree("photos")
    matches = vit.similar(classifier, photo(), ["0.npz", "1.npz"], top_k=6)
    assert {match.path: match.similarity for match in matches} == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize("format_version", [1, 2])
def test_another_models_embeddings_are_refused(embedded, vit_command, model_folder, format_version):
    if format_version == 1:
        np.savez("0.npz", **{name: np.load("0.npz")[name] for name in ("paths", "embeddings")})
    assert vit_command("similar", "photos/2.png", "0.npz", "--model", model_folder)[1].split()[1] == "photos/2.png"
    status, out, err = vit_command("similar", "photos/2.png", "0.npz", "--model=other")
    assert (status, out, "embed the images again" in err) == (1, "", True)


def test_embed_overwrites_nothing_and_leaves_nothing_after_a_failure(embedded, vit_command):
    before = Path("0.npz").read_bytes()
    status, _, err = vit_command("embed", "photos", "--model=other", "--out=0.npz")
    assert (status, "nothing is overwritten" in err, Path("0.npz").read_bytes()) == (1, True, before)
    assert vit_command("embed", "gone.png", "--model=other", "--out=new.npz")[0] == 1
    assert not list(Path().glob("*new*"))


@pytest.mark.parametrize(
    "arrays", [{}, {"paths": ["a"], "embeddings": np.ones((2, 16))}, {"paths": [object()], "embeddings": [[1]]}]
)
def test_other_npz_files_are_refused(model_folder, tmp_path, arrays):
    np.savez(tmp_path / "other.npz", **arrays)
    with pytest.raises(vit.VitError, match="not written by `vit embed`"):
        vit.similar(vit.load(model_folder), photo(), tmp_path / "other.npz")


def test_embeddings_of_other_bands_or_another_range_are_refused(embedded, vit_command, model_folder):
    vit_command("embed", "photos", "--model", model_folder, "--data.bands=3,2,1", "--out=swapped.npz")
    search = "similar", "photos/2.png", "swapped.npz", "--model", model_folder
    assert vit_command(*search, "--data.bands=3,2,1")[1].split()[:2] == ["1.000", "photos/2.png"]
    status, _, err = vit_command(*search)
    assert (status, "--data.bands 3,2,1" in err) == (1, True)
    deep = vit.load(model_folder)
    deep.config = replace(deep.config, preprocessing=replace(deep.config.preprocessing, value_range=(0, 4095)))
    with pytest.raises(vit.VitError, match="another range"):
        vit.similar(deep, photo(), "0.npz")
