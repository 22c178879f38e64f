"""Building classified sentences and item evidence from plain values."""

import numpy as np

from bdi_handlers.evidence.classifier import ClassifiedSentences
from bdi_handlers.evidence.labels import TOPIC_COUNT, Status
from bdi_handlers.evidence.summary import summarize_evidence
from support.paths import ROOT

# By level. Level 0 is a denial.
LEVEL_STATUSES = (Status.DENIED, Status.LEVEL_1, Status.LEVEL_2, Status.LEVEL_3)
SENTENCE_LENGTH = 10


def build_sentences(*posts, probability=0.95):
    """Return the sentences of `posts`, each a list with a {topic: status} dict per sentence."""
    sentences = [
        (row, index, statuses)
        for row, post in enumerate(posts)
        for index, statuses in enumerate(post)
    ]
    probabilities = np.zeros((len(sentences), TOPIC_COUNT, len(Status)), np.float32)
    probabilities[..., Status.ABSENT] = 1
    spans = np.zeros((len(sentences), 3), np.int64)
    for number, (_, index, statuses) in enumerate(sentences):
        spans[number] = 1, index * SENTENCE_LENGTH, (index + 1) * SENTENCE_LENGTH
        for topic, status in statuses.items():
            probabilities[number, topic, [Status.ABSENT, status]] = 1 - probability, probability
    rows = np.array([row for row, _, _ in sentences], np.int64)
    return ClassifiedSentences(rows, spans, probabilities)


def build_evidence(statuses):
    """Return the evidence features of one recent sentence with a {topic: status} dict."""
    return summarize_evidence(build_sentences([statuses]), np.ones(1)).features


def read_respondent_frequencies():
    """Return, for each range of totals, its mean and the frequencies by item and level."""
    path = ROOT / "train/bdi_train/estimators/item_counts.csv"
    table = np.loadtxt(path, delimiter=",", skiprows=1).reshape(-1, 21, 8)
    return [(rows[0, 2], rows[:, 4:] / rows[:, 4:].sum(axis=1, keepdims=True)) for rows in table]
