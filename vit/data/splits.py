"""Hold out a validation split of the training images, whose score is valid for new images."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from vit.data.duplicates.groups import assign_groups, find_group_links, find_groups, get_near_copy_mask
from vit.data.duplicates.identity import compute_content_ids, compute_path_ids, get_membership_mask
from vit.data.duplicates.links import LOOK_ALIKE, ConcatenatedSplits
from vit.data.duplicates.signatures import compute_signatures, match_signatures
from vit.data.labelled import LabelledData, Split, get_primary_labels
from vit.storage.split_record import SplitRecord

log = logging.getLogger(__name__)
MAX_COMPARED_IMAGES = 200_000  # a larger set with its own validation split is not read before training
_LOOK_ALIKE_ADVICE = "Nearly all images of a class look alike. If they come from one video or session, record another"


def split_for_training(
    data: LabelledData,
    val_fraction: float,
    record: SplitRecord | None = None,
    *,
    bands: Sequence[int] | None = None,
    inherited: SplitRecord | None = None,
) -> tuple[LabelledData, SplitRecord]:
    """Return the data with a validation split, and the record to store with the run.

    Args:
        data: If it has a validation split, that is used, and leaks into it are reported.
        val_fraction: Otherwise this fraction of each class is held out, and near-copies stay in one split.
        record: The run's stored record. Its validation images stay the validation images.
        bands: The bands to read from multi-band files.
        inherited: The record of the initial weights, whose training images are excluded from validation.
    """
    if "train" not in data.splits:
        return data, record or SplitRecord()
    bands = tuple(bands) if bands else None
    needs_split = "val" not in data.splits and (len(record.validated) if record else val_fraction) > 0
    if not needs_split and len(data.splits["train"]) > MAX_COMPARED_IMAGES:
        log.info(f"With over {MAX_COMPARED_IMAGES:,} training images, the splits are not checked for near-copies.")
        record = _create_path_record(data).inherit_from(record)
    elif record:
        data = _restore_split(data, record, bands)
        record = replace(create_split_record(data, bands, record), leaked=record.leaked)
    elif needs_split or len(data.splits) > 1:
        data, record = _create_split(data, val_fraction, bands, inherited or SplitRecord())
    return data, (record or create_split_record(data, bands)).inherit_from(inherited)


def split_by_position(data: LabelledData, val_fraction: float) -> LabelledData:
    """Hold out images by their index alone. The result changes if an image is added or removed."""
    train = data.splits.get("train")
    if not train or "val" in data.splits:
        return data
    is_held_out = get_holdout_mask(train, val_fraction)
    return _replace_splits(data, train=train.subset(~is_held_out), val=train.subset(is_held_out))


def create_split_record(
    data: LabelledData, bands: tuple[int, ...] | None = None, parent: SplitRecord | None = None
) -> SplitRecord:
    """Return the record of data that is already split. It includes the training images of `parent`."""
    train, record = data.splits["train"], SplitRecord().inherit_from(parent)
    ids = compute_content_ids(train)
    new_images = ConcatenatedSplits([train.subset(~np.isin(ids, record.trained))], bands)
    record = record.add_trained(ids, compute_signatures(new_images)) if len(new_images) else record
    if val := data.splits.get("val"):
        record = replace(record, validated=compute_content_ids(val), groups=_get_groups(val))
    return record


def _create_path_record(data: LabelledData) -> SplitRecord:
    for depth in (2, 3, 4):  # the fewest path parts that distinguish the splits: `cat/1.jpg` may be in each
        ids = {name: compute_path_ids(split, depth) for name, split in data.splits.items()}
        if not any(np.isin(ids[name], ids["train"]).any() for name in ids if name != "train"):
            break
    record = SplitRecord(ids["train"], name_depths=(depth,))
    return replace(record, validated=ids["val"], groups=_get_groups(data.splits["val"])) if "val" in ids else record


def _create_split(
    data: LabelledData, val_fraction: float, bands: tuple[int, ...] | None, inherited: SplitRecord
) -> tuple[LabelledData, SplitRecord]:
    images = ConcatenatedSplits(list(data.splits.values()), bands)
    split_names, links = np.array(list(data.splits))[images.split_indices], find_group_links(images)
    source, groups = "val" if "val" in data.splits else "train", assign_groups(images, links)
    indices = np.flatnonzero(split_names == source)
    split = replace(data.splits[source], groups=groups[indices])
    signatures = compute_signatures(images)
    is_trained = get_membership_mask(split, inherited.trained, inherited.name_depths)
    is_trained |= match_signatures(signatures[indices], inherited.signatures)
    if count := is_trained.sum():
        log.info(f"The starting weights were trained on {count:,} of these images, which are not used for validation.")
    if source == "val":
        data = _replace_splits(data, val=split.subset(~is_trained))
        split_names[indices[is_trained]] = ""
    elif val_fraction:
        _log_groups(groups[indices])
        is_held_out = _hold_out_every_class(split, val_fraction, np.isin(groups[indices], groups[indices[is_trained]]))
        data = _replace_splits(data, train=split.subset(~is_held_out), val=split.subset(is_held_out))
        split_names[indices[is_held_out]] = "val"
    is_train, is_val = split_names == "train", split_names == "val"
    is_leaked = get_near_copy_mask(is_train, links)
    if images.has_groups:  # there was no search
        is_given = np.isin(split_names, (source, "test")) & ~is_train
        is_leaked[is_given] |= match_signatures(signatures[is_given], signatures[is_train])
    if (links["similarity"] == LOOK_ALIKE).any():
        log.warning(f"{_LOOK_ALIKE_ADVICE}, or the score will be too high.")
    for name in ("val", "test"):
        _warn_of_leaks(name, is_leaked[split_names == name], is_explicit=name in (source, "test"))
    record = SplitRecord(validated=images.ids[is_val], groups=groups[is_val])
    record = record.add_trained(images.ids[is_train], signatures[is_train])
    return data, replace(record, leaked=images.ids[is_leaked & is_val]) if source == "val" else record


def _warn_of_leaks(name: str, is_leaked: np.ndarray, is_explicit: bool) -> None:
    if is_leaked.any():
        log.warning(
            f"{is_leaked.sum():,} of the {len(is_leaked):,} {name} images have a near-copy in train, "
            f"so the {name} score may be too high. {'`vit audit` lists them' if is_explicit else _LOOK_ALIKE_ADVICE}."
        )


def _log_groups(groups: np.ndarray) -> None:
    sizes = np.bincount(groups)
    if len(sizes := sizes[sizes > 1]):
        summary = f"Found {len(sizes):,} groups of near-copies, with {sizes.sum():,} images in all."
        log.info("%s Each group stays on one side of the split.", summary)
    else:
        log.info("Found no groups of near-copies among the images.")


def _restore_split(data: LabelledData, record: SplitRecord, bands: tuple[int, ...] | None) -> LabelledData:
    split = data.splits.get("val") or data.splits["train"]
    ids = compute_content_ids(split)
    is_val, is_trained = np.isin(ids, record.validated), get_membership_mask(split, record.trained, record.name_depths)
    if "val" in data.splits:
        if (is_leaked := is_trained & ~is_val).any():
            log.info(f"Leaving out {is_leaked.sum():,} validation images that the model trained on.")
        return _replace_splits(data, val=replace(split, groups=record.get_groups(ids)).subset(~is_leaked))
    is_train = ~is_val
    if (is_new := is_train & ~is_trained).any() and is_val.any():
        groups = find_groups(ConcatenatedSplits([split], bands))
        is_train &= ~(is_leaked := is_new & np.isin(groups, groups[is_val]))
        log.info(
            f"{is_new.sum():,} images are new since the split was stored. They are used for training, "
            f"except for {is_leaked.sum():,} that are near-copies of validation images."
        )
    if count := (~np.isin(record.validated, ids)).sum():
        log.warning(f"{count:,} of the run's {len(record.validated):,} validation images are missing or have changed.")
    val = replace(split.subset(is_val), groups=record.get_groups(ids[is_val]))
    return _replace_splits(data, train=split.subset(is_train), val=val)


def _replace_splits(data: LabelledData, **splits: Split) -> LabelledData:
    merged = {**data.splits, **splits}
    return replace(data, splits={name: split for name, split in merged.items() if len(split) or name == "train"})


def _get_groups(split: Split) -> np.ndarray:
    return np.arange(len(split)) if split.groups is None else split.groups


def _hold_out_every_class(split: Split, fraction: float, excluded: np.ndarray) -> np.ndarray:
    """Also hold out the smallest group of a class whose groups, such as videos, all far exceed `fraction`."""
    strata, groups = get_primary_labels(split), _get_groups(split)
    is_held_out = get_holdout_mask(split, fraction, excluded)
    sizes, totals = np.bincount(groups), split.count_classes(strata.max() + 1)
    for stratum in np.flatnonzero(np.bincount(strata) * fraction >= 0.5):
        if not is_held_out[strata == stratum].any() and len(candidates := groups[(strata == stratum) & ~excluded]):
            members = groups == candidates[sizes[candidates].argmin()]
            has_class = split.subset(members).count_classes(len(totals)) > 0
            if (2 * split.subset(is_held_out | members).count_classes(len(totals)) <= totals)[has_class].all():
                is_held_out |= members
    return is_held_out


def get_holdout_mask(split: Split, fraction: float, excluded: np.ndarray | None = None) -> np.ndarray:
    """Deterministically select about `fraction` of each class, in whole groups. Every class stays in train."""
    strata, groups = get_primary_labels(split), _get_groups(split)
    train_counts = split.count_classes(strata.max() + 1).copy()
    missing_counts = np.bincount(strata) * fraction
    order = np.argsort(groups, kind="stable")
    bounds = np.flatnonzero(np.diff(groups[order], prepend=-1, append=-1))
    is_held_out = np.zeros(len(split), dtype=bool)
    # RandomState's stream is frozen, so a run's split is the same under any later NumPy.
    for group in np.random.RandomState(0).permutation(len(bounds) - 1):
        members = order[bounds[group] : bounds[group + 1]]
        # Select a group only if that brings its classes closer to `fraction`.
        is_excluded = excluded is not None and excluded[members].any()
        if is_excluded or missing_counts[np.unique(strata[members])].sum() < len(members) / 2:
            continue
        counts = split.subset(members).count_classes(len(train_counts))
        if (train_counts > counts)[counts > 0].all():
            is_held_out[members] = True
            train_counts -= counts
            np.subtract.at(missing_counts, strata[members], 1)
    return is_held_out
