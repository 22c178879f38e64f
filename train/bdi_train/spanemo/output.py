"""Writing a trained SpanEmo directory: the weights, their provenance and a model card."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import peft
from safetensors.torch import save_file

from bdi_train.encoders.identity import Adapter, Tuning
from bdi_train.encoders.loading import ADAPTER_FILE, LoadedEncoder
from bdi_train.settings import SpanEmoSettings
from bdi_train.spanemo.emotions import CORPUS_CITATIONS

CARD_FILE = "README.md"
HEAD_FILE = "head.safetensors"


@dataclass(frozen=True)
class SpanEmoSummary:
    """The data and the scores of a training run.

    Attributes:
        corpus: The corpus name.
        labels: The label set.
        label_prefix: The text that precedes each input.
        example_count: The number of training examples.
        accelerator: The dtype and device of training, such as "float32 on cpu".
        dev_f1_by_epoch: The development macro-F1 after each epoch.
        threshold: The probability threshold with the highest development macro-F1.
        dev_f1: The development macro-F1 of the saved weights, at `threshold`.
        test_f1: The test macro-F1 at `threshold`, or None without a test set.
    """

    corpus: str
    labels: Sequence[str]
    label_prefix: str
    example_count: int
    accelerator: str
    dev_f1_by_epoch: Sequence[float]
    threshold: float
    dev_f1: float
    test_f1: float | None


def save_spanemo(
    model: Any,
    base_encoder: LoadedEncoder,
    settings: SpanEmoSettings,
    summary: SpanEmoSummary,
    output_directory: Path,
) -> None:
    """Write the encoder or its adapter, the head, the model card and `tuning.json`.

    Args:
        model: The trained `SpanEmo`. If it has an adapter, it is cast to float16 in place.
        base_encoder: The encoder that training started from.
        settings: The settings of the run.
        summary: The data and scores, for the model card.
        output_directory: An existing directory.
    """
    adapter = None
    if settings.rank:
        model.half()
        save_file(peft.get_peft_model_state_dict(model.encoder), output_directory / ADAPTER_FILE)
        adapter = Adapter(base=base_encoder.location, rank=settings.rank)
    else:
        model.encoder.save_pretrained(output_directory)
        base_encoder.tokenizer.save_pretrained(output_directory)
    save_file(model.head.state_dict(), output_directory / HEAD_FILE)
    card = _render_card(base_encoder, settings, summary)
    (output_directory / CARD_FILE).write_text(card, encoding="utf-8")
    tuning = Tuning(description=f"SpanEmo trained on {summary.corpus}", adapter=adapter)
    tuning.save(output_directory)


def read_card(output_directory: Path) -> str:
    """Return the model card that `save_spanemo` wrote to `output_directory`."""
    return (output_directory / CARD_FILE).read_text(encoding="utf-8")


def _render_card(
    base_encoder: LoadedEncoder, settings: SpanEmoSettings, summary: SpanEmoSummary
) -> str:
    tuning_method = (
        f"as a rank-{settings.rank} adapter on every linear layer" if settings.rank else "in full"
    )
    f1_by_epoch = ", ".join(f"{score:.3f}" for score in summary.dev_f1_by_epoch)
    test_f1 = "not measured" if summary.test_f1 is None else f"{summary.test_f1:.3f}"
    return f"""\
# SpanEmo, trained on {summary.corpus}

An encoder for `bdi train --system spanemo`. It learned emotions, not depression. The method is
that of Alhuzali and Ananiadou (EACL 2021); these are not their weights.

- Base: {base_encoder.name}, tuned {tuning_method}
- Data: {summary.example_count:,} texts of {summary.corpus} ({CORPUS_CITATIONS[summary.corpus]})
- Labels: {len(summary.labels)}, read as `{summary.label_prefix}`
- Training: {settings.epochs} epoch(s), batches of {settings.batch_size}, seed {settings.seed}, \
{summary.accelerator}
- Development macro-F1 by epoch: {f1_by_epoch}. The best epoch is kept
- Macro-F1 at threshold {summary.threshold}, chosen on the development set: \
{summary.dev_f1:.3f} there, and **{test_f1} on the test set**
"""
