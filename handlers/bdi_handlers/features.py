"""The layout of a subject's feature vector."""

from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Self

import numpy as np
from numpy.typing import NDArray

type Float64Array = NDArray[np.float64]


@dataclass(frozen=True)
class FeatureLayout:
    """The slice of each block of a feature vector. A block that a model lacks is empty.

    Stored estimators refer to features by index, so the order of the blocks must not change.

    Attributes:
        mean: The mean hidden state, over tokens or over posts.
        post_count: The number of posts.
        weighted_mean: The relevance-weighted mean of the posts' unit vectors.
        own_state_severity: The severity probe fitted on posts about the subject's own state.
        overall_severity: The severity probe fitted on all posts.
        item_severities: The severity probe of each item.
        evidence: The amount of text about the subject's own state.
        lexical: The lexical features. They extend to the end of the vector or, in a model that
            has them, to its `EvidenceFeatures`.
    """

    mean: slice
    post_count: slice
    weighted_mean: slice
    own_state_severity: slice
    overall_severity: slice
    item_severities: slice
    evidence: slice
    lexical: slice

    @classmethod
    def from_widths(
        cls,
        *,
        mean: int,
        post_count: int = 0,
        weighted_mean: int = 0,
        own_state_severity: int = 0,
        overall_severity: int = 0,
        item_severities: int = 0,
        evidence: int = 0,
    ) -> Self:
        """Return the layout in which each block has the width given under its name."""
        severities = own_state_severity, overall_severity, item_severities
        widths = mean, post_count, weighted_mean, *severities, evidence
        offsets = [*accumulate(widths, initial=0), None]
        return cls(*(slice(start, stop) for start, stop in pairwise(offsets)))

    @property
    def state_width(self) -> int:
        """The width of the `mean` block."""
        return int(self.mean.stop - self.mean.start)

    def split_mean(self, layer_count: int) -> list[slice]:
        """Return each layer's slice of `mean`, for an encoder that outputs `layer_count` layers."""
        offsets = range(self.mean.start, self.mean.stop + 1, self.state_width // layer_count)
        return [slice(start, stop) for start, stop in pairwise(offsets)]
