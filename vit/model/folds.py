"""Stratified group k-fold assignment."""

import numpy as np


def assign_folds(strata: np.ndarray, groups: np.ndarray, fold_count: int) -> np.ndarray:
    """Return each image's fold. The groups of each stratum are shuffled with a fixed seed, and assigned round-robin."""
    _, first_rows, group_indices = np.unique(groups, return_index=True, return_inverse=True)
    order = np.lexsort((np.random.default_rng(0).permutation(len(first_rows)), strata[first_rows]))
    return np.argsort(order)[group_indices] % fold_count
