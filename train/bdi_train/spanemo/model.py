"""The SpanEmo model: the labels prefix the text, and a head scores each label's token."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import nn

from bdi_core.preprocessing import PreprocessingSettings, normalize_text

_CORRELATION_LOSS_WEIGHT = 0.2
_HEAD_DROPOUT = 0.1
_MAX_TOKENS = 128
# As in the authors' code: "pessimism" is not a single token in BERT's vocabulary.
_LABEL_SUBSTITUTES = {"pessimism": "hopeless"}


class LabelPrefix:
    """Tokenizes texts as `[CLS] anger disgust … or trust? [SEP] text [SEP]`.

    Args:
        tokenizer: The encoder's fast tokenizer.
        labels: The label set, in output order.

    Attributes:
        text: The prefix.
        token_indices: The index of each label's first token.
    """

    def __init__(self, tokenizer: Any, labels: Sequence[str]) -> None:
        self._tokenizer = tokenizer
        words = [_LABEL_SUBSTITUTES.get(label, label) for label in labels]
        self.text = f"{' '.join(words[:-1])} or {words[-1]}?"
        encoding = tokenizer(self.text)
        offsets = [f" {self.text[:-1]} ".index(f" {word} ") for word in words]
        self.token_indices: list[int] = [encoding.char_to_token(offset) for offset in offsets]

    def tokenize(self, texts: Sequence[str]) -> Any:
        """Return a padded batch of the normalized, prefixed `texts`, truncated to 128 tokens."""
        normalized_texts = [normalize_text(text, PreprocessingSettings()) for text in texts]
        return self._tokenizer(
            [self.text] * len(normalized_texts),
            normalized_texts,
            truncation="only_second",
            max_length=_MAX_TOKENS,
            padding=True,
            return_tensors="pt",
        )


class SpanEmo(nn.Module):  # type: ignore[misc]
    """An encoder with a feed-forward head that is shared by all labels.

    The submodule names, `encoder` and `head`, are part of the stored weights' keys.

    Args:
        encoder: A transformers model, with or without an adapter.
        label_token_indices: The index of each label's token, from `LabelPrefix`.
    """

    def __init__(self, encoder: Any, label_token_indices: list[int]) -> None:
        super().__init__()
        hidden_size = encoder.config.hidden_size
        self.encoder = encoder
        self.head = nn.Sequential(
            nn.Linear(hidden_size, hidden_size),
            nn.Tanh(),
            nn.Dropout(_HEAD_DROPOUT),
            nn.Linear(hidden_size, 1),
        )
        self._label_token_indices = label_token_indices

    def forward(self, inputs: Any) -> torch.Tensor:
        """Return logits of shape (text, label) for `inputs` from `LabelPrefix.tokenize`."""
        states = self.encoder(**inputs).last_hidden_state[:, self._label_token_indices]
        return self.head(states).squeeze(-1).float()


def compute_joint_loss(logits: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    """Combine binary cross-entropy with a loss that ranks positive labels above negative ones.

    Args:
        logits: The model's output, of shape (text, label).
        targets: 1.0 for a positive label and 0.0 for a negative one, of the same shape.

    Returns:
        The scalar loss.
    """
    probabilities = logits.sigmoid()
    differences = probabilities[:, :, None] - probabilities[:, None, :]
    pair_mask = (1 - targets)[:, :, None] * targets[:, None, :]
    # A text whose labels are all negative or all positive has no pair, and contributes 0.
    correlation = (differences.exp() * pair_mask).sum((1, 2)) / pair_mask.sum((1, 2)).clamp(min=1)
    cross_entropy = nn.functional.binary_cross_entropy_with_logits(logits, targets)
    weight = _CORRELATION_LOSS_WEIGHT
    return (1 - weight) * cross_entropy + weight * correlation.mean()
