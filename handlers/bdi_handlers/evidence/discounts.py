"""Discounting posts that sound like depression, but are not about the subject's own."""

import numpy as np

from bdi_handlers.evidence import labels
from bdi_handlers.evidence.classifier import ClassifiedSentences
from bdi_handlers.evidence.labels import DISPLACED, ITEM_TOPICS, STATED, Status
from bdi_handlers.features import Float64Array

_MIN_WEIGHT = 0.01


def compute_post_discounts(sentences: ClassifiedSentences, post_count: int) -> Float64Array:
    """Compute how far each post should count toward the total.

    A post is discounted if it has a passing cause, such as the flu, and only bodily symptoms;
    or if all its symptoms are someone else's, long past or not literal.

    Args:
        sentences: One subject's classified sentences.
        post_count: The number of their posts.

    Returns:
        A weight for each post, up to 1.
    """
    probabilities = sentences.probabilities
    stated = probabilities[..., STATED].sum(axis=2)
    own = (stated + probabilities[..., Status.DENIED])[:, : labels.WORRY + 1]
    signals = [
        stated[:, [labels.TRANSIENT_CAUSE]],
        stated[:, labels.SOMATIC_TOPICS],
        stated[:, labels.DISTRESS_TOPICS],
        probabilities[:, ITEM_TOPICS, DISPLACED].sum(axis=2),
        own,
    ]
    maxima = np.zeros((post_count, len(signals)))
    np.maximum.at(maxima, sentences.rows, np.column_stack([each.max(axis=1) for each in signals]))
    has_cause, has_somatic, has_distress, has_displaced, has_own = maxima.T
    is_physical = has_cause * has_somatic * (1 - has_distress)
    discounts = np.maximum(is_physical, has_displaced * (1 - has_own))
    return np.asarray(np.maximum(1 - discounts, _MIN_WEIGHT))
