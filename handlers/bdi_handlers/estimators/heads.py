"""The multi-task model's linear classification heads."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bdi_handlers.encoder.session import Vectors
from bdi_handlers.features import Float64Array
from bdi_handlers.pooling.strategies import PostPooling
from bdi_handlers.stored_arrays import StoredArrays


@dataclass(frozen=True)
class Heads(StoredArrays):
    """One linear head per item.

    Attributes:
        options: The option names, of shape (item, option), padded with "".
        post_weights: Applied to each post's vector, of shape (item, option, state).
        post_bias: Of shape (item, option).
        lexical_weights: Applied once per subject, of shape (item, option, feature).
        lexical_bias: Of shape (item, option).
        sums_posts: A scalar: whether the posts' logits are summed rather than averaged.
    """

    FILE = "heads.npz"

    options: NDArray[np.str_]
    post_weights: Float64Array
    post_bias: Float64Array
    lexical_weights: Float64Array
    lexical_bias: Float64Array
    sums_posts: NDArray[np.bool_]

    def compute_votes(self, features: Vectors) -> Float64Array:
        """Return the probabilities for `features` from `PostPooling`, of shape (item, option)."""
        layout = PostPooling().build_layout(state_width=self.post_weights.shape[-1])
        # The heads are linear, so the mean of the posts' logits is the logit of their mean.
        logits = self.post_weights @ features[layout.mean] + self.post_bias
        if self.sums_posts:
            logits *= features[layout.post_count]
        logits += self.lexical_weights @ features[layout.lexical] + self.lexical_bias
        logits[self.options == ""] = -np.inf
        exponentials = np.exp(logits - logits.max(axis=1, keepdims=True))
        return np.asarray(exponentials / exponentials.sum(axis=1, keepdims=True))
