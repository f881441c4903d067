"""`vit.optimize`: measure faster forms of a model on the user's images, and keep the fastest that is good enough."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import reduce
from itertools import combinations
from pathlib import Path
from typing import Unpack

import numpy as np

from vit.data.duplicates.leakage import find_record
from vit.data.options import ReaderOptions
from vit.deploy import budget
from vit.deploy.bench import EXACT, Bench, Form
from vit.deploy.budget import Trial
from vit.deploy.networks import draft_order
from vit.deploy.sample import CHECKED_SHARE, draw_sample
from vit.deploy.tracing import copy_unfinished_marker, source_of, torch_model
from vit.errors import UsageError, VitError
from vit.infer.batches import OnError
from vit.infer.cascade import Stage
from vit.infer.classifier import Classifier
from vit.infer.openvino_network import has_bf16
from vit.infer.optimized_directory import OptimizedDirectory
from vit.infer.teacher import teacher_of
from vit.model.metrics import compute_paired_interval
from vit.storage.split_record import FILE_NAME, SplitRecord
from vit.utils.extras import require
from vit.utils.files import StrPath, create_output_directory
from vit.weights.locate import ALIASES
from vit.weights.model import Model

log = logging.getLogger(__name__)
SMALLEST_DROP = 0.01
_DRAFTS = {"base": "small", ALIASES["base"]: "small"}


@dataclass(frozen=True)
class Candidate:
    """One network, or a cascade of networks, as measured on the images that were held out from tuning.

    Attributes:
        name: For example "int8", or "draft int8 > fp32" for a cascade.
        stages: The networks in the order in which they run, each with the confidence at which it answers.
        shares: The fraction of the images that each stage answers.
        images_per_second: The throughput on this machine, without decoding.
        accuracy: The fraction of correct decisions. With unlabelled images, it is the agreement with the fp32 model.
        drop: The accuracy that is lost against the fp32 model, as a fraction.
        drop_interval: The 95% confidence interval of `drop`.
        within_budget: True if the loss is within `max_drop` on both the tuning images and the held-out images.
    """

    name: str
    stages: tuple[Stage, ...]
    shares: tuple[float, ...]
    images_per_second: float
    accuracy: float
    drop: float
    drop_interval: tuple[float, float]
    within_budget: bool


@dataclass(frozen=True)
class Optimized:
    """The result of `vit.optimize`.

    Attributes:
        chosen: The fastest `Candidate` within the budget, which is the one that was saved.
        candidates: All that were measured: the fp32 model first, and then from the slowest to the fastest.
        max_drop: The budget, in percentage points.
        labelled: True if the images had labels that match the model's classes.
        tuning_images: How many images calibrated the quantization and set the cascade's thresholds.
        checking_images: How many other images the candidates were measured on.
    """

    chosen: Candidate
    candidates: list[Candidate]
    max_drop: float
    labelled: bool
    tuning_images: int
    checking_images: int


def optimize(
    model: Classifier | StrPath,
    data: StrPath,
    *,
    out: StrPath,
    max_drop: float = 0.5,
    draft: Classifier | StrPath | None = None,
    on_error: OnError = None,
    bands: Sequence[int] | None = None,
    **options: Unpack[ReaderOptions],
) -> Optimized:
    """Measure bf16, int8 and cascade versions of a model with OpenVINO, and save the fastest that is accurate enough.

    Args:
        model: A `Classifier`, or any name or path that `vit.load` accepts. For a distillation run, the teacher is
            optimized and the student is the draft.
        data: Labelled or unlabelled images like those that the model will classify, which it was not trained on. The
            default budget needs 500.
        out: A new or empty folder. `vit.load` opens it afterwards.
        max_drop: How many percentage points of accuracy may be lost. With unlabelled images, it limits the disagreement
            with the fp32 model.
        draft: A smaller model with the same classes, which answers the easy images. For `base`, the default is `small`.
        on_error: A function that is called with the path and the cause for each unreadable image, which is then
            skipped. Without it, such an image raises `ImageError`.
        bands: The bands to read from multi-band TIFFs, numbered from 1. The default is the bands that the model stores.
        options: The `--data.*` options of the command, which are needed only if the data is ambiguous: see
            `ReaderOptions`.
    """
    if not SMALLEST_DROP <= max_drop <= 100:
        raise UsageError(f"max_drop is in percentage points, and must be from {SMALLEST_DROP} to 100, not {max_drop}")
    require("nncf", "openvino")
    needed = round(budget.fewest_images(max_drop / 100) / CHECKED_SHARE)
    if not draft and not isinstance(model, Classifier) and (teacher := teacher_of(model)):
        log.info("Optimizing this run's teacher, %s, with its student as the draft.", teacher.source)
        model, draft = teacher, model
    with create_output_directory(out) as path:
        folder, source = OptimizedDirectory(path), source_of(model)
        draft = draft or _default_draft(model)
        models = _open_models(model, draft, bands)
        trained = [name for name in (source, draft and source_of(draft)) if name]
        sample = draw_sample(data, models["model"].config, trained, needed, **options)
        bench = Bench(models, sample, folder, on_error)
        checks = bench.sample.checks
        forms = [EXACT]
        if min(checks.sum(), (~checks).sum()) >= budget.fewest_images(max_drop / 100):
            forms += [Form("model", "bf16")] if has_bf16() else []
            forms += [Form(name, "int8") for name in models]
        else:
            log.warning(
                "%d images are too few for a budget of %g points, which needs about %d. The model stays in fp32.",
                *(len(checks), max_drop, needed),
            )
        exact, *others = _candidates(bench, bench.trials(forms), max_drop / 100)
        candidates = [exact, *sorted(others, key=lambda entry: entry.images_per_second)]
        chosen = max((entry for entry in candidates if entry.within_budget), key=lambda entry: entry.images_per_second)
        labelled = bench.sample.labels is not None
        result = Optimized(chosen, candidates, max_drop, labelled, int((~checks).sum()), int(checks.sum()))
        folder.write(bench.cascade(chosen.stages), asdict(result))
        # From this record, `evaluate` recognises the images that the model has seen.
        record = reduce(SplitRecord.inherit_from, map(find_record, trained), find_record(source) or SplitRecord())
        (record if chosen is exact else record.add_tuned(bench.sample.ids[~checks])).save(path / FILE_NAME)
        copy_unfinished_marker(trained, path)
    return result


def _default_draft(model: Classifier | StrPath) -> str | None:
    source = source_of(model)
    return _DRAFTS.get(source) if isinstance(source, str) and not Path(source).exists() else None


def _open_models(
    model: Classifier | StrPath, draft: Classifier | StrPath | None, bands: Sequence[int] | None
) -> dict[str, Model]:
    exact = torch_model(model, "optimize")
    config = exact.config
    if not config.classes:
        raise VitError("these weights have no classification head: fine-tune them first, or give --labels")
    if bands:
        config = replace(config, preprocessing=replace(config.preprocessing, bands=tuple(bands)))
    models = {"model": Model(config, exact.network)}
    if draft:
        models["draft"] = torch_model(draft, "optimize")
        draft_order(models["draft"].config, config)  # a wrong draft is refused before the long work
    return models


def _candidates(bench: Bench, trials: Mapping[Form, Trial], allowed: float) -> Iterator[Candidate]:
    """Each network alone, and cascades of them that end in the model's own weights."""
    tunes = ~bench.sample.checks
    fitting = [form for form, trial in trials.items() if form == EXACT or budget.fits(trial.risk[tunes], allowed)]
    for form in trials:
        yield _checked({form: 0.0}, bench, trials, allowed, form in fitting)
    floating = min((form for form in fitting if form.precision != "int8"), key=lambda form: trials[form].seconds)
    ladder = [*reversed([form for form in trials if form.precision == "int8"]), floating]
    for chain in (*combinations(ladder, 2), *combinations(ladder, 3)):
        # Thresholds for a smaller budget are the fallback, in case the first ones fail their check by chance.
        found = (budget.fastest_thresholds([trials[form] for form in chain], tunes, allowed * s) for s in (1, 0.6))
        for thresholds in dict.fromkeys(filter(None, found)):
            yield _checked(dict(zip(chain, thresholds, strict=True)), bench, trials, allowed, True)


def _checked(
    chain: dict[Form, float], bench: Bench, trials: Mapping[Form, Trial], allowed: float, fits_tuning: bool
) -> Candidate:
    used, checks = [trials[form] for form in chain], bench.sample.checks
    answered = budget.answering(used, list(chain.values()))
    is_correct = budget.picked([trial.right for trial in used], answered)[checks]
    exact_is_correct = trials[EXACT].right[checks]
    drop = float((exact_is_correct.sum() - is_correct.sum()) / checks.sum())
    interval = compute_paired_interval(is_correct, exact_is_correct)
    return Candidate(
        name=" > ".join(form.name for form in chain),
        stages=tuple(bench.stage(form, threshold) for form, threshold in chain.items()),
        shares=tuple((np.bincount(answered[checks], minlength=len(chain)) / checks.sum()).tolist()),
        images_per_second=1 / budget.seconds(used, answered[checks]),
        accuracy=float(is_correct.mean()),
        drop=drop,
        drop_interval=(0.0, 0.0) if list(chain) == [EXACT] else interval,
        within_budget=bool(fits_tuning and drop <= allowed),
    )
