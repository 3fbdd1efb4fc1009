"""Where two groups differ on a surface: Hotelling's T², corrected by permuting the labels."""

from dataclasses import dataclass

import numpy as np

PERMUTATIONS = 999
_VERTICES_AT_ONCE = 1000


@dataclass(frozen=True)
class GroupDifference:
    t2: np.ndarray
    #: The share of permutations whose largest T², over all vertices, was as large.
    corrected_p: np.ndarray
    #: [vertices, channels]: the second group's mean less the first's.
    change: np.ndarray


def hotelling(
    values: np.ndarray, second: np.ndarray, nuisance: np.ndarray, seed: int
) -> GroupDifference:
    """`values` is [people, vertices, channels]; `nuisance`, [people, any], is regressed out.

    Shuffling labels leaves the total covariance as it is. So each vertex is whitened once, and
    every permutation is then one matrix product.
    """
    left, sizes, _ = np.linalg.svd(np.column_stack([np.ones(len(second)), nuisance]), False)
    basis = left[:, sizes > 1e-9 * sizes[0]]
    group = second - basis @ (basis.T @ second)
    random = np.random.default_rng(seed)
    groups = np.array([group, *(random.permutation(group) for _ in range(PERMUTATIONS))])
    groups -= groups @ basis @ basis.T
    length = max(np.linalg.norm(group), 1e-9)
    groups = (groups / np.linalg.norm(groups, axis=1, keepdims=True).clip(1e-9)).astype(np.float32)
    shares, changes, largest = [], [], np.zeros(len(groups))
    for start in range(0, values.shape[1], _VERTICES_AT_ONCE):
        own = values[:, start : start + _VERTICES_AT_ONCE].astype(float)
        own -= np.tensordot(basis, np.tensordot(basis.T, own, 1), 1)
        white, sizes, _ = np.linalg.svd(own.transpose(1, 0, 2), full_matrices=False)
        white = (white * (sizes > 1e-6)[:, None]).transpose(1, 2, 0).astype(np.float32)
        explained = (np.tensordot(groups, white, 1) ** 2).sum(axis=1)
        largest = np.maximum(largest, explained.max(axis=1))
        shares.append(explained[0])
        changes.append(np.tensordot(groups[0], own, 1) / length)
    share = np.concatenate(shares)
    return GroupDifference(
        (len(second) - basis.shape[1] - 1) * share / np.maximum(1 - share, 1e-6),
        1 - np.searchsorted(np.sort(largest), share) / len(largest),
        np.concatenate(changes),
    )
