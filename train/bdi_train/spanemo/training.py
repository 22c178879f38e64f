"""Training SpanEmo, with a low-rank adapter or by full fine-tuning."""

import hashlib
import logging
import math
import random
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import peft
import torch
import transformers
from sklearn.metrics import f1_score

from bdi_core.errors import ErrorCode, InputError
from bdi_core.files import check_output_directory
from bdi_core.progress import ProgressTracker, track_silently
from bdi_train.accelerator import Accelerator
from bdi_train.encoders.identity import Adapter
from bdi_train.encoders.loading import attach_adapter, load_encoder
from bdi_train.settings import SpanEmoSettings
from bdi_train.spanemo.batching import Batch, batch_by_length, build_shuffled_batches
from bdi_train.spanemo.checkpoint import (
    CHECKPOINT_FILE,
    Checkpoint,
    TrainingState,
    copy_trainable_weights,
)
from bdi_train.spanemo.emotions import EmotionDataset
from bdi_train.spanemo.model import LabelPrefix, SpanEmo, compute_joint_loss
from bdi_train.spanemo.output import SpanEmoSummary, save_spanemo

_HEAD_LEARNING_RATE = 1e-3
_ENCODER_LEARNING_RATE = 2e-5
_ADAPTER_LEARNING_RATE = 4e-4
_WARMUP_FRACTION = 0.06
_MAX_GRADIENT_NORM = 1.0
_THRESHOLDS = [percent / 100 for percent in range(10, 90, 5)]

_logger = logging.getLogger(__name__)


def train_spanemo(
    train: EmotionDataset,
    dev: EmotionDataset,
    test: EmotionDataset | None,
    settings: SpanEmoSettings,
    output_directory: Path,
    track: ProgressTracker = track_silently,
    *,
    overwrite: bool = False,
    checkpoint_interval_seconds: float = 120,
) -> SpanEmoSummary:
    """Train SpanEmo and save it, resuming from a checkpoint in `output_directory` if there is one.

    Args:
        train: The training set.
        dev: The development set, which selects the epoch and the threshold.
        test: A test set to evaluate once, at the end.
        settings: The base encoder and the hyperparameters.
        output_directory: Where to write. It must be empty unless it contains a checkpoint.
        track: Reports progress.
        overwrite: Accept any `output_directory`, and replace the checkpoint of another run.
        checkpoint_interval_seconds: The time between checkpoints within an epoch.

    Returns:
        The data and the scores, as in the model card.

    Raises:
        InputError: If the datasets are from different corpora, `output_directory` is not usable,
            or the encoder or the device is unavailable.
    """
    for parameter, dataset in {"dev": dev, "test": test}.items():
        if dataset and dataset.corpus != train.corpus:
            raise InputError(
                f"`train` is from {train.corpus}, but `{parameter}` is from {dataset.corpus}. "
                "They must be from the same corpus.",
                ErrorCode.CONFLICTING_OPTIONS,
                parameter,
            )
    checkpoint_path = output_directory / CHECKPOINT_FILE
    check_output_directory(
        output_directory, must_be_empty=not (overwrite or checkpoint_path.exists())
    )
    trainer = _Trainer(train.labels, settings, track)
    state = trainer.fit(train, dev, checkpoint_path, checkpoint_interval_seconds, overwrite)
    best_weights = state.best_weights
    # An adapter is saved in float16. Round it first, so that the scores describe the saved weights.
    if settings.rank:
        best_weights = {name: weight.half() for name, weight in best_weights.items()}
    trainer.model.load_state_dict(best_weights, strict=False)
    dev_f1, threshold = trainer.evaluate(dev, _THRESHOLDS)
    summary = SpanEmoSummary(
        corpus=train.corpus,
        labels=train.labels,
        label_prefix=trainer.label_prefix.text,
        example_count=len(train.examples),
        accelerator=str(trainer.accelerator),
        dev_f1_by_epoch=state.dev_f1_by_epoch,
        threshold=threshold,
        dev_f1=dev_f1,
        test_f1=trainer.evaluate(test, [threshold])[0] if test else None,
    )
    save_spanemo(trainer.model, trainer.base_encoder, settings, summary, output_directory)
    checkpoint_path.unlink()
    return summary


class _Trainer:
    def __init__(
        self, labels: Sequence[str], settings: SpanEmoSettings, track: ProgressTracker
    ) -> None:
        self._labels, self._settings, self._track = labels, settings, track
        self.accelerator = Accelerator(settings.device)
        self.base_encoder = load_encoder(settings.encoder)
        torch.manual_seed(settings.seed)
        encoder = self.base_encoder.model.requires_grad_(True)
        self.accelerator.configure_attention(encoder)
        if settings.rank:
            adapter = Adapter(base=self.base_encoder.location, rank=settings.rank)
            encoder = attach_adapter(adapter, encoder)
            _cast_frozen_layers(encoder, self.accelerator.dtype)
        self.label_prefix = LabelPrefix(self.base_encoder.tokenizer, labels)
        self.model = SpanEmo(encoder, self.label_prefix.token_indices).to(self.accelerator.device)

    def fit(
        self,
        train: EmotionDataset,
        dev: EmotionDataset,
        checkpoint_path: Path,
        checkpoint_interval_seconds: float,
        overwrite: bool,
    ) -> TrainingState:
        """Run the steps that follow the checkpoint, and return the final state."""
        settings = self._settings
        steps_per_epoch = math.ceil(len(train.examples) / settings.batch_size)
        optimizer, scheduler = self._create_optimizer(steps_per_epoch * settings.epochs)
        run_hash = _compute_run_hash(train, dev, settings)
        checkpoint = Checkpoint(checkpoint_path, run_hash, self.model, optimizer, scheduler)
        state = checkpoint.restore(overwrite)
        if state.step:
            _logger.warning("Resuming from step %d of %s.", state.step, checkpoint_path)
        last_save_time = time.monotonic()
        for epoch in range(len(state.dev_f1_by_epoch), settings.epochs):
            rng = random.Random(f"{settings.seed} {epoch}")
            batches = build_shuffled_batches(train.examples, settings.batch_size, rng)
            batches = batches[state.step - epoch * steps_per_epoch :]
            description = f"Epoch {epoch + 1} of {settings.epochs}"
            for batch in self._track(batches, description, len(batches)):
                # Seeding each step gives a resumed run the same dropout masks.
                torch.manual_seed(settings.seed + state.step)
                self._train_batch(batch, optimizer)
                scheduler.step()
                state.step += 1
                if time.monotonic() - last_save_time > checkpoint_interval_seconds:
                    checkpoint.save(state)
                    last_save_time = time.monotonic()
            dev_f1, _ = self.evaluate(dev, _THRESHOLDS)
            _logger.warning("Epoch %d: macro-F1 %.3f on `dev`.", epoch + 1, dev_f1)
            if dev_f1 > max(state.dev_f1_by_epoch, default=-1):
                state.best_weights = copy_trainable_weights(self.model)
            state.dev_f1_by_epoch.append(dev_f1)
            checkpoint.save(state)
        return state

    @torch.no_grad()  # type: ignore[untyped-decorator]
    def evaluate(self, dataset: EmotionDataset, thresholds: Sequence[float]) -> tuple[float, float]:
        """Return the highest macro-F1 on `dataset` over `thresholds`, and its threshold."""
        self.model.eval()
        batches = batch_by_length(dataset.examples, self._settings.batch_size)
        logits = list(map(self._compute_logits, self._track(batches, "Scoring", len(batches))))
        probabilities = torch.cat(logits).sigmoid().cpu().numpy()
        targets = np.concatenate([self._build_targets(batch) for batch in batches])

        def compute_macro_f1(threshold: float) -> float:
            predictions = probabilities > threshold
            return float(f1_score(targets, predictions, average="macro", zero_division=0))

        return max((compute_macro_f1(threshold), threshold) for threshold in thresholds)

    def _create_optimizer(self, step_count: int) -> tuple[Any, Any]:
        """Return the optimizer and its scheduler, for a run of `step_count` steps."""
        weights = [weight for weight in self.model.encoder.parameters() if weight.requires_grad]
        learning_rate = _ADAPTER_LEARNING_RATE if self._settings.rank else _ENCODER_LEARNING_RATE
        optimizer = torch.optim.AdamW(
            [
                {"params": weights, "lr": learning_rate},
                {"params": self.model.head.parameters(), "lr": _HEAD_LEARNING_RATE},
            ],
            fused=True,
        )
        scheduler = transformers.get_linear_schedule_with_warmup(
            optimizer, int(step_count * _WARMUP_FRACTION), step_count
        )
        return optimizer, scheduler

    def _train_batch(self, batch: Batch, optimizer: Any) -> None:
        self.model.train()
        # With an adapter, disable the encoder's dropout: frozen weights cannot overfit, and dropout
        # takes a large fraction of a step on a CPU.
        self.model.encoder.train(not self._settings.rank)
        logits = self._compute_logits(batch)
        compute_joint_loss(logits, logits.new_tensor(self._build_targets(batch))).backward()
        torch.nn.utils.clip_grad_norm_(self.model.parameters(), _MAX_GRADIENT_NORM)
        optimizer.step()
        optimizer.zero_grad()

    def _compute_logits(self, batch: Batch) -> torch.Tensor:
        inputs = self.label_prefix.tokenize([text for text, _ in batch]).to(self.accelerator.device)
        with self.accelerator.autocast():
            return self.model(inputs)

    def _build_targets(self, batch: Batch) -> list[list[bool]]:
        return [[label in labels for label in self._labels] for _, labels in batch]


def _cast_frozen_layers(encoder: Any, dtype: torch.dtype) -> None:
    """Cast the adapted base layers to `dtype` once, to avoid casts at every step."""
    for module in encoder.modules():
        if isinstance(module, peft.tuners.lora.Linear):
            module.base_layer.to(dtype)
            module.cast_input_dtype_enabled = False


def _compute_run_hash(train: EmotionDataset, dev: EmotionDataset, settings: SpanEmoSettings) -> str:
    """Return a hash of the examples and of every setting but the device. Checkpoints store it."""
    examples = [
        [(text, sorted(labels)) for text, labels in dataset.examples] for dataset in (train, dev)
    ]
    return hashlib.sha256(repr((examples, vars(settings) | {"device": None})).encode()).hexdigest()
