"""Follow docs/tutorial.md from top to bottom, with tiny stand-ins for the weights and the photos."""

import json
import re
import shlex
import shutil
import subprocess
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from tests.helpers import command, tiny_model, write_classes
from tests.pages import ROOT, console_examples, python_examples
from tests.weights.families import save_family

PAGE = ROOT / "docs/tutorial.md"
CLASSES = ("grapefruit", "lemon", "lime", "orange")


@pytest.fixture
def true_labels(tmp_path, monkeypatch):
    """The files that the tutorial starts from, and the label that a person would give each unlabelled photo."""
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "assets", "assets")
    save_family(Path("siglip2"), "siglip")  # a local folder wins over an alias, so nothing is downloaded
    tiny_model(depth=1).save("small")
    write_classes(Path("test-photos"), dict.fromkeys(CLASSES, 3), seed=1)
    shutil.copy("test-photos/lime/0.png", "new.jpg")
    Path("photos").mkdir()
    labels = {}
    for number, file in enumerate(sorted(write_classes(Path("labelled"), dict.fromkeys(CLASSES, 12)).glob("*/*"))):
        labels[f"IMG_{number}.png"] = file.parent.name
        file.rename(f"photos/IMG_{number}.png")
    return labels


def correct_the_folders(labels):
    copies = list(Path("sorted").glob("*/*"))
    assert sorted(copy.name for copy in copies) == sorted(labels)
    for copy in copies:
        Path("sorted", labels[copy.name]).mkdir(exist_ok=True)
        copy.rename(Path("sorted", labels[copy.name], copy.name))


@contextmanager
def server(arguments):
    """The real command in a process of its own. It yields the address, which has a free port in place of 8000."""
    with subprocess.Popen(command(*arguments, "--port=0"), stderr=subprocess.PIPE, text=True) as process:
        try:
            yield next(found[1] for line in process.stderr if (found := re.search(r"http://([\d.]+:\d+)", line)))
        finally:
            process.terminate()


@pytest.mark.skipif(not shutil.which("curl"), reason="needs curl")
def test_the_tutorial_ends_with_a_server_that_names_a_new_photo(true_labels, vit_command):
    answers, address = [], None
    with ExitStack() as running:
        for line, shown in console_examples(PAGE):
            program, *arguments = shlex.split(line)
            if program == "curl":
                arguments = [word.replace("localhost:8000", address) for word in arguments]
                answer = json.loads(subprocess.check_output(["curl", "--noproxy", "*", *arguments], timeout=60))
                assert answer.keys() == json.loads(shown).keys()
                answers.append(answer)
            elif arguments[0] == "serve":
                address = running.enter_context(server(arguments))
            else:
                status, _, messages = vit_command(*arguments)
                assert status == 0, (line, messages)
                if "--sort-into" in arguments:
                    correct_the_folders(true_labels)
    lime, cat = answers
    assert lime["decision"] == ["lime"]
    assert (cat["unknown"], cat["decision"]) == (True, [])

    (example,) = python_examples(PAGE)
    exec(example, variables := {})
    assert variables["evaluation"].summary["images"] == 12
