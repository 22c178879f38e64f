"""The fitted random forests as plain arrays, which give scikit-learn's results without pickle."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bdi_handlers.encoder.session import Vectors
from bdi_handlers.features import Float64Array
from bdi_handlers.stored_arrays import StoredArrays


@dataclass(frozen=True)
class Forests(StoredArrays):
    """One forest per item, with the nodes of all trees in shared tables.

    A node id is the row of a split or, if negative, the bitwise complement of the row of a leaf.
    A model trained on totals has one forest, with one unnamed option whose leaves hold totals.

    Attributes:
        options: The option names, of shape (item, option), padded with "".
        roots: Node ids, of shape (item, tree).
        features: The index of the feature that each split tests.
        thresholds: Each split's threshold.
        children: Node ids, of shape (split, 2): for values up to the threshold, and above it.
        leaves: Probabilities, of shape (leaf, option).
    """

    FILE = "forests.npz"

    options: NDArray[np.str_]
    roots: NDArray[np.int32]
    features: NDArray[np.int32]
    thresholds: Float64Array
    children: NDArray[np.int32]
    leaves: Float64Array

    def compute_votes(self, vector: Vectors) -> Float64Array:
        """Return the mean leaf value for a feature `vector`, of shape (item, option)."""
        # All trees are traversed together, one level per iteration.
        node_ids = self.roots.flatten()
        active_trees = np.flatnonzero(node_ids >= 0)
        splits = node_ids.take(active_trees)
        while active_trees.size:
            is_above = vector.take(self.features.take(splits)) > self.thresholds.take(splits)
            node_ids[active_trees] = child_ids = self.children.take(2 * splits + is_above)
            non_leaves = np.flatnonzero(child_ids >= 0)
            active_trees, splits = active_trees.take(non_leaves), child_ids.take(non_leaves)
        leaf_rows = ~node_ids.reshape(self.roots.shape)
        return np.asarray(self.leaves.take(leaf_rows, axis=0).mean(axis=1))
