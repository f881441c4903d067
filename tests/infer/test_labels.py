import pytest

import vit
from vit.infer.labels import describe, read_labels, read_labels_file, to_words
from vit.model.classes import Class, create_classes
from vit.model.tasks import SINGLE_LABEL

EXPECTED = [("crème", "crème"), ("tench, Tinca", "tench, Tinca"), ("glass", "a bottle, or a jar")]


def pairs(labels):
    named = read_labels(labels, SINGLE_LABEL)
    return [(entry.label, text) for entry, text in zip(named.classes, named.texts, strict=True)]


def test_typed_and_python_labels():
    assert pairs(' cre\u0300me , "tench, Tinca","glass: a bottle, or a jar",') == EXPECTED
    assert pairs({"crème": "", "tench, Tinca": None, "glass": "a bottle, or a jar"}) == EXPECTED
    assert pairs(["16:9", "a: b"]) == [("16:9", "16:9"), ("a: b", "a: b")]


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-8", "\r")])
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.txt", "crème \n\ntench, Tinca\nglass: a bottle, or a jar\n\n"),
        ("a.txt", 'crème\t\n"tench, Tinca"\t\nglass\t"a bottle, or a jar"'),
        ("a.csv", 'Label,Description\ncrème,\n"tench, Tinca",\nglass,"a bottle, or a jar"\n,\n'),
        ("a.csv", "sep=;\ncrème;\ntench, Tinca;\nglass;a bottle, or a jar\n"),
        ("a.csv", 'My classes\nid,description,name\n0,,crème\n1,,"tench, Tinca"\n2,"a bottle, or a jar",glass'),
        ("a.json", '{"crème": "",\n"tench, Tinca": "", "glass": "a bottle, or a jar"}'),
    ],
)
def test_files_as_people_save_them(tmp_path, name, text, encoding, newline):
    (tmp_path / name).write_text(text, encoding=encoding, newline=newline)
    assert pairs(read_labels_file(tmp_path / name)) == EXPECTED


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.txt", "cat\ndog".encode("utf-16"), "UTF-8"),
        ("a.txt", "cat\ndog".encode("utf-16-le"), "UTF-8"),
        ("a.txt", b"cat,dog", "only one label"),
        ("a.txt", b"\n", "empty"),
        ("a.csv", b"cat,dog,eel", "one label"),
        ("a.csv", b'"cat\ndog\neel', "not a list"),
        ("a.json", b"[1, 2]", "must be strings"),
        ("a.txt", b"cat\ndog\nCat", "more than once"),
    ],
)
def test_bad_files_name_the_cause(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(vit.VitError, match=cause):
        pairs(read_labels_file(tmp_path / name))


def test_a_published_list_keeps_its_indices_though_a_name_repeats(caplog):
    labels = ["crane", *(f"bird {number}" for number in range(200)), "crane"]
    assert [label for label, _ in pairs(labels)] == labels
    assert "'crane'" in caplog.text


@pytest.mark.parametrize(
    ("names", "words"),
    [
        (["Granny-Smith", "golden_retriever", "AnnualCrop"], ["Granny Smith", "golden retriever", "Annual Crop"]),
        (["t-shirt", "iPhone", "black-and-tan coonhound"], ["t-shirt", "iPhone", "black-and-tan coonhound"]),
        (["001.Black_Albatross", "120.Fox_Sparrow"], ["Black Albatross", "Fox Sparrow"]),
        (["n02085620-Chihuahua", "n02085782-Japanese_spaniel"], ["Chihuahua", "Japanese spaniel"]),
        (["10_euro", "20_dollar"], ["10 euro", "20 dollar"]),
        (["05_euro", "10_euro"], ["05 euro", "10 euro"]),
    ],
)
def test_names_become_words(names, words):
    assert to_words(names) == words


def test_a_synset_goes_by_its_usual_name():
    classes = [Class("n01440764", "tench, Tinca tinca"), Class("b", "salt, coarse")]
    assert describe(classes).texts == ("tench", "salt, coarse")


def test_names_that_say_nothing():
    nameless = ["0", "1.0", "c3", "class 7", "Label 12", "A", "n99999999"]
    assert describe(create_classes([*nameless, "ok", "猫", "7 up", "classroom"])).nameless == nameless


def test_default_prompts():
    few, many = (
        read_labels(labels, False) for labels in ("{cat}, ok: An intact tile", map("bird {}".format, range(101)))
    )
    assert few.prompts([]) == [["a photo of a {cat}.", "a photo of {cat}."], ["a photo of An intact tile."] * 2]
    assert many.prompts([])[7] == ["a photo of a bird 7."]
    assert many.prompts(["{}", "{x} {}"])[7] == ["bird 7", "{x} bird 7"]
