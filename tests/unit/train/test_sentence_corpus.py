from collections import Counter

from bdi_handlers.evidence import labels
from bdi_handlers.evidence.labels import Status
from bdi_train.evidence.corpus import build_example, read_labeled_examples
from bdi_train.evidence.fine_tuning import UNLABELED


def test_labels_map_to_statuses():
    example = build_example("16:2a 1:0 1:past 9:other cause", "SO  tired")
    assert example.text == "so tired"
    assert {topic: status for topic, status in enumerate(example.statuses) if status} == {
        labels.SADNESS: Status.DENIED,
        labels.SUICIDAL_THOUGHTS: Status.OTHER_PERSON,
        15: Status.LEVEL_2,
        labels.TRANSIENT_CAUSE: Status.LEVEL_2,
        labels.DIRECTION_TOPICS[16]: Status.LEVEL_2,
        labels.DIRECTION_TOPICS[18]: UNLABELED,
    }


def test_corpus_covers_every_status():
    counts = Counter(
        pair for example in read_labeled_examples() for pair in enumerate(example.statuses)
    )
    assert min(counts[topic, status] for topic in range(21) for status in Status) >= 10
