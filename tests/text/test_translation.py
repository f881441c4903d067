import json
import random
import shutil
import subprocess

import pytest
import sacrebleu
import torch
from hypothesis import given
from hypothesis import strategies as st

import vit
from tests.helpers import command, run_vit
from tests.train.helpers import StopAt, assert_same_weights, describe_callback
from vit.nn.transformer import END
from vit.text.tokens import Vocabulary

WORDS = {"un": "one", "deux": "two", "trois": "three", "été": "summer", "chat": "cat", "chien": "dog"}
SMALL = [
    *("--config=multi30k", "--trainer.accelerator=cpu", "--trainer.precision=32-true", "--data.test=test"),
    *("--data.batch_size=32", "--model.tokenizer=word", "--model.lr=0.02"),
    '--model.architecture={"width": 32, "depth": 1, "heads": 2, "max_length": 12, "norm": "before"}',
]


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    root, draw = tmp_path_factory.mktemp("text"), random.Random(0)
    for split, count in {"train": 640, "val": 21, "test": 20}.items():
        sentences = [draw.sample(list(WORDS), draw.randint(4, 5)) for _ in range(count)]
        (root / f"{split}.fr").write_text("".join(" ".join(words) + ".\n" for words in sentences), "utf-8")
        (root / f"{split}.en").write_text("".join(" ".join(map(WORDS.get, words)) + ".\n" for words in sentences))
    return root


@pytest.fixture(scope="module")
def run(corpus):
    done = run_vit("text", "fit", *SMALL, f"--data.root={corpus}", "--trainer.max_epochs=15", "--out", corpus / "run")
    assert (done.returncode, "Warning" in done.stderr) == (0, False), done.stderr
    assert "vit text translate" in done.stdout
    return corpus / "run"


def test_it_learns_and_the_reported_score_is_sacrebleus(corpus, run, vit_command):
    sources, references = ((corpus / f"test.{side}").read_text("utf-8").splitlines() for side in ("fr", "en"))
    bleu = sacrebleu.corpus_bleu(vit.load_translator(run).translate(sources), [references]).score
    assert bleu > 80
    assert f"{bleu:.2f}"[:4] in vit_command("test", "--run", run)[1]
    assert vit.load_translator(run / "checkpoints/last.ckpt").translate(sources[0], beams=3) == references[0]


def test_one_line_comes_out_for_each_line_in(run, tmp_path):
    good = "un  chat e\N{COMBINING ACUTE ACCENT}te\N{COMBINING ACUTE ACCENT}\N{LINE SEPARATOR}deux.".encode()
    lines = b"\r\n".join([b"\xef\xbb\xbf" + good, b"", b"un " * 13, "été".encode("latin-1"), good])
    shutil.copytree(run / "model", tmp_path / "copy")
    done = subprocess.run(command("text", "translate", "--model", tmp_path / "copy"), input=lines, capture_output=True)
    expected = vit.load_translator(run).translate("un chat été deux.")
    assert (done.returncode, done.stdout.decode().splitlines()) == (1, [expected, "", "", "", expected])
    assert b"line 3: it has 13 tokens" in done.stderr
    assert b"line 4: it is not UTF-8" in done.stderr


def test_the_two_kinds_of_model_are_told_apart(run, model_folder):
    for path in (run, run / "checkpoints/last.ckpt"):
        with pytest.raises(vit.VitError, match="it is a translator"):
            vit.load(path)
    with pytest.raises(vit.VitError, match="not a translator"):
        vit.load_translator(model_folder)


def test_a_resumed_run_ends_with_the_same_weights(corpus, tmp_path, vit_command):
    fit = "text", "fit", *SMALL, f"--data.root={corpus}", "--trainer.max_epochs=2", "--model.average=0.9"
    assert vit_command(*fit, "--out", tmp_path / "unbroken")[0] == 0
    stop = json.dumps(describe_callback(StopAt, batches=27, how="signal"))
    stopped = run_vit(*fit, f"--trainer.callbacks={stop}", "--out", tmp_path / "run")  # SIGTERM goes to its own process
    assert (stopped.returncode, "stopped and saved at step 27" in stopped.stderr) == (1, True), stopped.stderr
    assert vit_command("fit", "--resume", tmp_path / "run", "--trainer.callbacks=null")[0] == 0
    assert_same_weights(tmp_path / "run", tmp_path / "unbroken")


def test_two_processes_score_each_sentence_once(corpus, tmp_path, vit_command):
    options = f"--data.root={corpus}", "--trainer.max_epochs=1", "--trainer.devices=2", "--model.tokenizer=subword"
    done = run_vit("text", "fit", *SMALL, *options, "--out", tmp_path)
    assert done.returncode == 0, done.stderr
    alone = dict(line.split() for line in vit_command("validate", "--run", tmp_path)[1].splitlines())
    assert float(done.stdout.split("val_loss ")[1].split()[0]) == pytest.approx(float(alone["val_loss"]), abs=2e-4)


@pytest.mark.parametrize(
    ("french", "english", "named"),
    [
        (b"un\ndeux\n", b"one\n", "has 2 lines and"),
        (b"un\n" + b"un " * 13, b"one\ntwo\n", "more than 12 tokens, on line 2"),
        ("été".encode("utf-16"), b"summer", "not UTF-8"),
        (b"un\r\rdeux\rtrois\r\r", b"one\ntwo\n\nthree", "empty where the other file is not, on line 2"),
        (b"", b"", "no pair"),
    ],
)
def test_bad_files_are_named(tmp_path, vit_command, french, english, named):
    (tmp_path / "train.fr").write_bytes(french)
    (tmp_path / "train.en").write_bytes(english)
    options = f"--data.root={tmp_path}", "--data.val=null", "--out", tmp_path / "run"
    status, _, message = vit_command("text", "fit", *SMALL, *options)
    assert (status, named in message, "train.fr" in message) == (1, True, True)


@given(st.sampled_from(["word", "character", "subword"]), st.lists(st.text("abé.,'-<> ", max_size=20), max_size=5))
def test_tokens_restore_the_sentence(kind, sentences):
    sentences = [*sentences, "a <end> b"]
    vocabulary = Vocabulary.train(sentences, kind, 500)
    rows = vocabulary.encode(sentences)
    assert vocabulary.decode(rows) == [" ".join(sentence.split()) for sentence in sentences]
    assert END not in rows[-1]
    assert kind != "character" or len(rows[-1]) == len("a <end> b") + 1


def test_embeddings_start_from_word_vectors(corpus, tmp_path, vit_command):
    vectors = torch.randn(2, 32)
    lines = [" ".join([word, *map(str, row.tolist())]) for word, row in zip(("chat", "dog"), vectors, strict=True)]
    (tmp_path / "vectors.txt").write_text("\n".join(["2 32", *lines]))
    fit = "text", "fit", *SMALL, f"--data.root={corpus}", f"--model.word_vectors={tmp_path / 'vectors.txt'}"
    assert vit_command(*fit, "--model.lr=0", "--trainer.max_steps=1", "--out", tmp_path / "run")[0] == 0
    translator = vit.load_translator(tmp_path / "run")
    started = translator.network.embeddings[translator.vocabulary.encode(["chat dog"])[0]]
    torch.testing.assert_close(started, vectors / vectors.norm(dim=1).mean())
    assert "vectors of 32 numbers" in vit_command(*fit, "--model.architecture.width=16", "--out", tmp_path / "b")[2]
