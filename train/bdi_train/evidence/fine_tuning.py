"""Fine-tuning an encoder and a head to give each topic's status in a sentence."""

import random
from collections.abc import Iterator, Sequence
from itertools import batched
from typing import Any, NamedTuple

import torch
import transformers
from torch import nn

UNLABELED = -100  # The index that cross_entropy ignores.

_HIDDEN_WIDTH = 512
_BATCH_SIZE = 32
_LENGTH_JITTER = 15
_MAX_TOKENS = 96
_HEAD_LEARNING_RATE = 2e-3
_WARMUP_FRACTION = 0.06
# For each labelled sentence in an epoch: pairs joined into one sentence, and unrelated sentences.
_JOINED_RATIO, _UNRELATED_RATIO = 0.35, 0.5
_CONJUNCTIONS = (", and ", " and ", ", but ", " but ", ", ", "; ", " ", " - ", ", though ")


class SentenceExample(NamedTuple):
    """A normalized sentence, and each topic's status: 0 if absent, or `UNLABELED`."""

    text: str
    statuses: list[int]


class SentenceNetwork(nn.Module):  # type: ignore[misc]
    """An encoder, mean pooling and a two-layer head.

    A logit is the sum of a term for its topic, one for its status and one for the pair, so that
    what marks a denial or another person is learned once for all topics.

    Args:
        encoder: A transformers model whose trainable parameters are tuned.
        topic_count: The number of topics.
        status_count: The number of statuses.
    """

    def __init__(self, encoder: Any, topic_count: int, status_count: int) -> None:
        super().__init__()
        self.encoder = encoder
        self.hidden = nn.Linear(encoder.config.hidden_size, _HIDDEN_WIDTH)
        self.dropout = nn.Dropout(0.1)
        # The last column of each is the bias.
        self.pair_weights = nn.Parameter(torch.zeros(topic_count, status_count, _HIDDEN_WIDTH + 1))
        self.topic_weights = nn.Parameter(torch.zeros(topic_count, 1, _HIDDEN_WIDTH + 1))
        self.status_weights = nn.Parameter(torch.zeros(status_count, _HIDDEN_WIDTH + 1))
        self.register_buffer("is_present", (torch.arange(status_count) > 0).float()[:, None])
        self.status_weights.data[1:, -1] = -5

    def forward(self, inputs: Any) -> torch.Tensor:
        """Return logits by sentence, topic and status for the tokenizer's output `inputs`."""
        mask = inputs["attention_mask"][..., None]
        means = (self.encoder(**inputs).last_hidden_state * mask).sum(1) / mask.sum(1)
        hidden = nn.functional.pad(self.dropout(self.hidden(means).relu()), (0, 1), value=1)
        return torch.einsum("nh,tsh->nts", hidden, self.fold_output_weights())

    def fold_output_weights(self) -> torch.Tensor:
        """Return the output layer as one array of shape (topic, status, hidden + 1)."""
        return self.pair_weights + self.topic_weights * self.is_present + self.status_weights


def fine_tune(
    network: SentenceNetwork,
    tokenizer: Any,
    labeled: Sequence[SentenceExample],
    unrelated: Sequence[SentenceExample],
    *,
    epochs: int,
    learning_rate: float,
    seed: int,
) -> Iterator[float]:
    """Train `network` in place, on the device that it is on.

    Args:
        network: The network to train.
        tokenizer: Its encoder's tokenizer.
        labeled: The corpus.
        unrelated: Sentences on no topic. Each epoch draws a new sample of them.
        epochs: The number of passes over `labeled`.
        learning_rate: The encoder's peak learning rate.
        seed: Seeds the sampling and dropout.

    Yields:
        The mean loss of each epoch.
    """
    torch.manual_seed(seed)
    rng, device = random.Random(seed), network.pair_weights.device
    encoder_parameters = [weight for weight in network.encoder.parameters() if weight.requires_grad]
    head_parameters = [*network.hidden.parameters(), *network.parameters(recurse=False)]
    optimizer = torch.optim.AdamW(
        [
            {"params": encoder_parameters, "lr": learning_rate},
            {"params": head_parameters, "lr": _HEAD_LEARNING_RATE},
        ],
        fused=True,
    )
    epoch_batches = [_sample_batches(labeled, unrelated, rng) for _ in range(epochs)]
    step_count = sum(map(len, epoch_batches))
    schedule = transformers.get_linear_schedule_with_warmup(
        optimizer, int(step_count * _WARMUP_FRACTION), step_count
    )
    for batches in epoch_batches:
        network.train()
        losses = []
        for batch in batches:
            texts, statuses = zip(*batch, strict=True)
            inputs = tokenizer(
                list(texts),
                padding=True,
                truncation=True,
                max_length=_MAX_TOKENS,
                return_tensors="pt",
            )
            logits = network(inputs.to(device))
            targets = torch.tensor(statuses, device=device)
            loss = nn.functional.cross_entropy(logits.transpose(1, 2), targets, reduction="sum")
            (loss / len(batch)).backward()
            nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            optimizer.step()
            optimizer.zero_grad()
            schedule.step()
            losses.append(loss.detach() / len(batch))
        yield float(torch.stack(losses).mean())


def _sample_batches(
    labeled: Sequence[SentenceExample], unrelated: Sequence[SentenceExample], rng: random.Random
) -> list[tuple[SentenceExample, ...]]:
    examples = [*labeled, *rng.choices(unrelated, k=int(len(labeled) * _UNRELATED_RATIO))]
    for _ in range(int(len(labeled) * _JOINED_RATIO)):
        first, second = rng.sample([rng.choice(labeled), rng.choice(examples)], 2)
        if joined := _join_examples(first, second, rng.choice(_CONJUNCTIONS)):
            examples.append(joined)
    # Final punctuation must not tell the corpus from the unrelated sentences.
    examples = [
        example._replace(text=example.text.rstrip(".!")) if rng.random() < 0.3 else example
        for example in examples
    ]
    # Sentences of a similar length share a batch, so that little of it is padding.
    examples.sort(key=lambda example: len(example.text) + rng.uniform(0, _LENGTH_JITTER))
    batches = list(batched(examples, _BATCH_SIZE, strict=False))
    return rng.sample(batches, len(batches))


def _join_examples(
    first: SentenceExample, second: SentenceExample, conjunction: str
) -> SentenceExample | None:
    """Return one sentence with the labels of both, or None if they share a topic."""
    pairs = list(zip(first.statuses, second.statuses, strict=True))
    if any(min(pair) > 0 for pair in pairs):
        return None
    text = first.text.rstrip(".!?") + conjunction + second.text
    return SentenceExample(text, [max(pair) for pair in pairs])
