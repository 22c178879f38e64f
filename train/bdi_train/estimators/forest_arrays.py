"""Converting scikit-learn's forests to the arrays that a bundle stores."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bdi_handlers.estimators.forests import Forests
from bdi_train.estimators.labels import pad_options


def convert_forest(
    estimators: Sequence[Any], classes: Sequence[str], options: Sequence[str]
) -> Forests:
    """Return scikit-learn's fitted `estimators` of `classes` as one item's arrays of `options`."""
    trees = [estimator.tree_ for estimator in estimators]
    node_counts = np.array([tree.node_count for tree in trees])
    tree_offsets = node_counts.cumsum() - node_counts

    def concatenate_nodes(attribute: str) -> NDArray[Any]:
        return np.concatenate([getattr(tree, attribute) for tree in trees])

    children = np.c_[concatenate_nodes("children_left"), concatenate_nodes("children_right")]
    is_leaf = children[:, 0] < 0
    node_ids = np.where(is_leaf, ~(is_leaf.cumsum() - 1), (~is_leaf).cumsum() - 1).astype(np.int32)
    leaves = np.zeros((is_leaf.sum(), len(options)))
    # A forest's classes are only the options in its training labels; the others have probability 0.
    columns = [*map(options.index, classes)]
    leaves[:, columns] = concatenate_nodes("value")[is_leaf, 0]
    return Forests(
        options=np.array([options]),
        roots=node_ids[None, tree_offsets],
        features=concatenate_nodes("feature")[~is_leaf].astype(np.int32),
        thresholds=concatenate_nodes("threshold")[~is_leaf],
        children=node_ids[(children + tree_offsets.repeat(node_counts)[:, None])[~is_leaf]],
        leaves=leaves,
    )


def concatenate_forests(forests: Sequence[Forests]) -> Forests:
    """Return the single-item `forests` merged into shared tables, in order."""
    options = pad_options([forest.options[0].tolist() for forest in forests])
    roots, children, leaves = [], [], []
    split_count = leaf_count = 0
    for forest in forests:
        roots.append(_offset_node_ids(forest.roots, split_count, leaf_count))
        children.append(_offset_node_ids(forest.children, split_count, leaf_count))
        leaves.append(np.pad(forest.leaves, [(0, 0), (0, options.shape[1] - forest.options.size)]))
        split_count += len(forest.features)
        leaf_count += len(forest.leaves)
    return Forests(
        options=options,
        roots=np.concatenate(roots),
        features=np.concatenate([forest.features for forest in forests]),
        thresholds=np.concatenate([forest.thresholds for forest in forests]),
        children=np.concatenate(children),
        leaves=np.concatenate(leaves),
    )


def _offset_node_ids(
    node_ids: NDArray[np.int32], split_offset: int, leaf_offset: int
) -> NDArray[np.int32]:
    return np.where(node_ids < 0, node_ids - leaf_offset, node_ids + split_offset)
