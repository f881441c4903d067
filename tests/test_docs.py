import io
import re
import runpy
import shlex
import shutil
import subprocess
import sys
from itertools import product
from pathlib import Path

import pytest

import vit
from tests.helpers import COLOURS, photo, tiny_model, write_classes
from tests.pages import ROOT, console_examples, python_examples, split_sections
from tests.weights.families import save_family
from vit.weights.locate import ALIASES

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def pages_with(pattern, but=()):
    return [page for page in PAGES if re.search(pattern, page.read_text(), re.MULTILINE) and page.stem not in but]


@pytest.mark.parametrize("page", pages_with(r"\]\((?!http)"), ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]+)#?([^)]*)\)", page.read_text()):
        assert (page.parent / target).exists()
        if anchor:
            assert anchor in split_sections((page.parent / target).read_text())


@pytest.mark.hub
@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("page", pages_with("^```python", but=["tutorial"]), ids=lambda page: page.name)
def test_python_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "assets", "assets")
    for seed, folder in enumerate(("photos", "other-photos")):
        write_classes(tmp_path / folder, dict.fromkeys(COLOURS, 6), seed=seed)
    if page.name == "analysis.md":
        vit.finetune("photos", out="runs/mine", model="tiny", mode="probe")
    for example in python_examples(page):
        exec(example, {})
    for run in tmp_path.glob("runs/*"):
        assert [entry.id for entry in vit.load(run).classes] == list(COLOURS)


@pytest.fixture
def stand_ins(tmp_path, monkeypatch):
    """What the pages' commands name, at a tiny size. A local folder wins over an alias, so nothing is downloaded."""
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "assets", "assets")
    save_family(Path("siglip2"), "siglip")
    for alias in ALIASES.keys() - {"siglip2"}:
        tiny_model((*COLOURS, "tabby"), depth=1).save(alias)
    for seed, folder in enumerate(("photos", "other-photos", "data/train", "data/val", "data/test")):
        write_classes(tmp_path / folder, dict.fromkeys(COLOURS, 3), seed=seed)
    for name in ("photo.jpg", "new.jpg", "query.jpg"):
        photo().save(name)
    Path("MULTI30K").mkdir()
    for split, language in product(("train", "val", "test_2016_flickr"), ("fr", "en")):
        Path(f"MULTI30K/{split}.{language}").write_text("Un chat.\nDeux chiens.\n")
    monkeypatch.setattr("uvicorn.Server.run", lambda server, sockets=None: None)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"Un chat.\n")))


@pytest.mark.parametrize("page", pages_with("^vit ", but=["benchmarks", "troubleshooting"]), ids=lambda page: page.name)
def test_commands_run(page, stand_ins, vit_command):
    prompt = r"(?:\$ )?" if page.stem == "README" else ""  # elsewhere, a `$` marks a command that needs real data
    lines = re.findall(rf"^{prompt}vit (.*?)(?: +[#<].*)?$", page.read_text(), re.MULTILINE)
    if not any("--out runs/mine" in line for line in lines):
        shutil.copytree("small", "runs/mine/model")
    for line in lines:
        words = shlex.split(line)
        if "--trainer.num_nodes" in words:  # it would wait for the other machines
            words.append("--print_config")
        elif words[0] == "serve":
            words.append("--port=0")
        elif "--config" in words:
            words += ["--trainer.max_epochs=1", *["--data.root=data"] * (words[0] == "fit")]
        status, _, messages = vit_command(*words)
        assert status == 0, (line, messages)


@pytest.mark.parametrize("example", console_examples(ROOT / "docs/troubleshooting.md"), ids=lambda example: example[0])
def test_troubleshooting_quotes_real_messages(example, stand_ins, vit_command, monkeypatch):
    line, shown = example
    monkeypatch.setitem(sys.modules, "fastapi_offline", None)  # as without the extra `serve`
    tiny_model(labels=()).save("facebook/dinov2-small")
    shutil.copytree("small", "runs/old/model")
    shutil.copytree("photos", "damaged")
    Path("damaged/red/empty.jpg").touch()
    shutil.copytree("photos/red", "unsorted")
    if "runs/mine" in line:
        vit.finetune("photos", out="runs/mine", model="tiny", mode="probe")
    status, _, messages = vit_command(*shlex.split(line)[1:])
    assert status != 0
    assert " ".join(shown.split()) in " ".join(messages.replace(f"{Path.cwd()}/", "").split())


def find_figures(text):
    """Return the numbers in `text`, except those in link targets and in names such as CIFAR-10 or H100."""
    return set(re.findall(r"(?<![\w.,-])\d+(?:[,.]\d+)*", re.sub(r"\]\([^)]*\)", "]", text)))


def find_unsourced_figures(readme, benchmarks):
    """Return each passage of `readme` with the figures that the benchmark sections linked from it do not contain.

    A passage is a table row, a list item or a paragraph. It is checked if it is under "Speed and accuracy" or links to
    a section. A link with no anchor refers to the introduction of `benchmarks`.
    """
    sections = split_sections(benchmarks)
    sections[""] = sections["benchmarks"]
    speed_section = readme.split("\n## Speed and accuracy")[1].split("\n## ")[0]
    unsourced = {}
    for passage in re.split(r"\n\n|\n(?=[|-])", readme):
        if passage in speed_section or "docs/benchmarks.md#" in passage:
            anchors = re.findall(r"\]\(docs/benchmarks\.md#?([^)]*)\)", passage)
            if figures := find_figures(passage).difference(*(find_figures(sections[anchor]) for anchor in anchors)):
                unsourced[passage.strip()] = figures
    return unsourced


def test_each_figure_in_the_readme_is_in_the_benchmark_section_that_it_links_to():
    readme, benchmarks = ((ROOT / name).read_text(encoding="utf-8") for name in ("README.md", "docs/benchmarks.md"))
    assert readme.count("docs/benchmarks.md#") > 5
    assert find_unsourced_figures(readme, benchmarks) == {}


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        ("| [One photo](docs/benchmarks.md#prediction) | 1.26 s |", []),
        ("| [One photo](docs/benchmarks.md#prediction) | 9.5 s |", [{"9.5"}]),
        ("| One photo | 1.26 s |", [{"1.26"}]),
        ("### GPU\n\n| Task | H100 |\n|---|---|\n| [Train](docs/benchmarks.md#on-a-gpu) | 9.5 s, 9.6 s |", [{"9.6"}]),
    ],
)
def test_a_figure_from_another_section_or_without_a_link_is_found(row, expected):
    benchmarks = "# Benchmarks\n\n## Prediction\n\n1.26 s\n\n### On a GPU\n\n9.5 s\n"
    assert list(find_unsourced_figures(f"\n## Speed and accuracy\n\n{row}\n", benchmarks).values()) == expected


def test_the_api_page_is_current_and_has_every_public_name():
    page = runpy.run_path(str(ROOT / "scripts/write_api_page.py"))["page"]()
    assert (ROOT / "docs/api.md").read_text(encoding="utf-8") == page, "run python scripts/write_api_page.py"
    assert set(dir(vit)) <= set(re.findall(r"^### vit\.(\w+)$", page, re.MULTILINE))
    assert "Evaluation.mistakes(" in page
    assert "| `scores` |" in page


def test_the_changelogs_latest_release_is_this_version():
    assert re.search(r"^## (\d.*)", (ROOT / "CHANGELOG.md").read_text(), re.MULTILINE)[1] == vit.__version__


def test_the_examples_for_own_code_run_as_one_script_with_no_main_guard(stand_ins):
    """As on macOS and Windows, and on a machine with enough cores to load images in the background."""
    for alias in ("tiny", "small"):
        shutil.rmtree(alias)
        tiny_model(depth=12 if alias == "small" else 1, patch_size=16, image_size=32).save(alias)
    preamble = [
        "import multiprocessing, vit.train.classify.data",
        "multiprocessing.set_start_method('spawn', force=True)",
        "vit.train.classify.data.default_workers = lambda *_: 2",
    ]
    Path("examples.py").write_text("\n".join([*preamble, *python_examples(ROOT / "docs/own-code.md")]))
    done = subprocess.run([sys.executable, "examples.py"], capture_output=True, text=True, timeout=300, check=False)
    assert done.returncode == 0, done.stderr
    assert "torch.Size([2, 65, 16])" in done.stdout
    for folder in ("my-model", "runs/loader", "runs/transform", "runs/focal"):
        assert [entry.id for entry in vit.load(folder).classes] == list(COLOURS)


@pytest.mark.hub
def test_the_example_script_names_the_cat():
    assert b"cat" in subprocess.check_output([sys.executable, "scripts/classify.py", "assets/chelsea.png"], cwd=ROOT)
