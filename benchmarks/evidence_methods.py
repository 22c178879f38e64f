"""Compare ways to tell a stated symptom from a denied one and another person's, with their cost."""

import argparse
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch
import transformers
from sklearn.linear_model import LogisticRegression

from bdi_core.preprocessing import PreprocessingSettings, normalize_text
from bdi_core.progress import track_silently
from bdi_handlers.encoder.encoder import Encoder
from bdi_handlers.encoder.session import Vectors
from bdi_handlers.evidence.classifier import SentenceHead
from bdi_handlers.evidence.labels import STATED, Status
from bdi_train.encoders.embedder import build_embedder
from bdi_train.evidence.corpus import read_labeled_examples
from bdi_train.settings import SENTENCE_MODEL, SYSTEMS
from items import read_sentences

_NLI_MODELS = ("cross-encoder/nli-MiniLM2-L6-H768", "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli")
_HYPOTHESES = (
    *("I feel sad.", "I feel hopeless.", "I have failed.", "I do not enjoy things."),
    *("I feel guilty.", "I feel punished.", "I dislike myself.", "I criticize myself."),
    *("I think about suicide.", "I cry.", "I feel restless.", "I have lost interest."),
    *("I struggle to decide.", "I feel worthless.", "I lack energy.", "I have sleep problems."),
    *("I am irritable.", "My appetite has changed.", "I struggle to concentrate.", "I am tired."),
    "I have lost interest in sex.",
)
_EXPECTED = {"2": "stated", "3": "stated", "0": "denied", "other": "neither"}
_NLI_VERDICTS = {"entailment": "stated", "contradiction": "denied", "neutral": "neither"}

# From each sentence and its item to "stated", "denied" or "neither".
type Method = Callable[[Sequence[str], Sequence[int]], list[str]]


def _encode(encoder: Encoder, texts: Sequence[str]) -> Vectors:
    normalized = [normalize_text(text, PreprocessingSettings()) for text in texts]
    return encoder.encode(list(encoder.windower.split(normalized))).compute_post_means()


def _build_tuned_method(encoder: Encoder) -> Method:
    head = SentenceHead.load(SENTENCE_MODEL)

    def classify(texts: Sequence[str], items: Sequence[int]) -> list[str]:
        rows = head.predict(_encode(encoder, texts))[range(len(texts)), np.array(items) - 1]
        return [
            "stated"
            if row[STATED].sum() > 0.5
            else "denied"
            if row[Status.DENIED] > 0.5
            else "neither"
            for row in rows
        ]

    return classify


def _build_probe_method(encoder: Encoder) -> Method:
    """Fit a linear probe for each item on the frozen encoder, with a third of the corpus."""
    examples = read_labeled_examples()[::3]
    vectors = _encode(encoder, [example.text for example in examples])
    verdicts = np.array(["neither", "denied", *["stated"] * 3, *["neither"] * 3])
    probes = [
        LogisticRegression(max_iter=300, class_weight="balanced").fit(
            vectors, verdicts[[example.statuses[index] for example in examples]]
        )
        for index in range(len(_HYPOTHESES))
    ]
    return lambda texts, items: [
        probes[item - 1].predict(vector[None])[0]
        for item, vector in zip(items, _encode(encoder, texts), strict=True)
    ]


def _build_nli_method(name: str) -> Method:
    pipeline = transformers.pipeline("text-classification", name, dtype=torch.float32)

    def classify(texts: Sequence[str], items: Sequence[int]) -> list[str]:
        pairs = [
            {"text": text, "text_pair": _HYPOTHESES[item - 1]}
            for text, item in zip(texts, items, strict=True)
        ]
        return [_NLI_VERDICTS[result["label"]] for result in pipeline(pairs, batch_size=16)]

    return classify


def _print_results(name: str, method: Method) -> None:
    rows = [row for row in read_sentences("test") if row[1] in _EXPECTED]
    items, labels, texts = zip(*rows, strict=True)
    start = time.perf_counter()
    verdicts = np.array(method(texts, items))
    milliseconds = 1000 * (time.perf_counter() - start) / len(rows)
    expected = np.array([_EXPECTED[label] for label in labels])
    print(
        f"{name}: stated found {(verdicts[expected == 'stated'] == 'stated').mean():.0%}, "
        f"denied found {(verdicts[expected == 'denied'] == 'denied').mean():.0%}, another "
        f"person's taken as stated {(verdicts[expected == 'neither'] == 'stated').mean():.0%}; "
        f"{milliseconds:.1f} ms a sentence"
    )


def main() -> None:
    """Print each method's accuracy and time on the test sentences, given the right item."""
    argparse.ArgumentParser(description=__doc__).parse_args()
    with tempfile.TemporaryDirectory() as bundle:
        embedder = build_embedder(SYSTEMS["default"], Path(bundle), track_silently)
        assert embedder.sentence_classifier
        _print_results("Tuned MiniLM", _build_tuned_method(embedder.sentence_classifier.encoder))
        _print_results("Probes on the frozen encoder", _build_probe_method(embedder.encoder))
    for name in _NLI_MODELS:
        _print_results(name, _build_nli_method(name))


if __name__ == "__main__":
    main()
