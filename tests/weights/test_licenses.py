from dataclasses import replace

import pytest

import vit
from tests.helpers import tiny_model
from tests.weights.test_as_published import edit
from tests.weights.test_parity import save_timm
from vit.weights.licenses import read_license, warn_if_restricted
from vit.weights.load import load_model
from vit.weights.model import Model
from vit.weights.to_timm import write_timm
from vit.weights.to_transformers import write_transformers


def test_the_config_precedes_the_model_card_and_timms_registry(tmp_path):
    save_timm(tmp_path, "vit_base_patch16_224.mae")
    (tmp_path / "README.md").write_text("---\nlicense: from-card\n---\n")
    edit(tmp_path / "config.json", "pretrained_cfg.license", "from-config")
    assert load_model(tmp_path).config.license == "from-config"
    edit(tmp_path / "config.json", "pretrained_cfg.license", None)
    assert load_model(tmp_path).config.license == "from-card"
    (tmp_path / "README.md").unlink()
    assert load_model(tmp_path).config.license == "cc-by-nc-4.0"


@pytest.mark.parametrize(
    ("card", "expected"),
    [
        ("---\nlicense: other\nlicense_name: dinov3-license\n---\n# Model", "dinov3-license"),
        ("---\r\nlicense:\r\n- mit\r\n- gpl-3.0\r\n---\r\n", "mit, gpl-3.0"),
        ("# Model\nlicense: mit", None),
        ("---\nlicense: [\n---\n", None),
    ],
)
def test_model_card_metadata_is_parsed(tmp_path, card, expected):
    (tmp_path / "README.md").write_bytes(card.encode())
    assert read_license(tmp_path) == expected


def save_with_new_head(model, directory):
    model.save(directory / "source")
    vit.save_model(vit.create_model(directory / "source", num_classes=2), directory, classes=["no", "yes"])


@pytest.mark.parametrize("write", [Model.save, save_with_new_head, write_timm, write_transformers])
def test_saving_and_exporting_keep_the_license(tmp_path, write):
    model = tiny_model()
    preprocessing = replace(model.config.preprocessing, crop_rounding="down")  # for transformers' own ViT
    write(replace(model, config=replace(model.config, license="cc-by-nc-4.0", preprocessing=preprocessing)), tmp_path)
    assert load_model(tmp_path).config.license == "cc-by-nc-4.0"


@pytest.mark.parametrize(
    ("license", "is_restricted"),
    [(None, False), ("Apache-2.0", False), ("cc-by-4.0", False), ("cc-by-nc-4.0", True), ("mit, gpl-3.0", True)],
)
def test_only_a_restricted_license_is_reported(caplog, license, is_restricted):
    warn_if_restricted(replace(tiny_model().config, license=license), "net")
    assert (f"net are licensed under {license}." in caplog.text) == is_restricted
