"""Saving and restoring the state from which SpanEmo training resumes exactly."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch

from bdi_core.errors import ErrorCode, InputError
from bdi_core.files import write_atomically

CHECKPOINT_FILE = "checkpoint.pt"

type Weights = dict[str, torch.Tensor]


def copy_trainable_weights(model: Any) -> Weights:
    """Return CPU copies of the parameters of `model` that require a gradient, by name."""
    return {
        name: weight.detach().cpu().clone()
        for name, weight in model.named_parameters()
        if weight.requires_grad
    }


@dataclass
class TrainingState:
    """The progress of a run. The field names are stored keys.

    Attributes:
        step: The number of completed optimizer steps.
        dev_f1_by_epoch: The development macro-F1 after each completed epoch.
        best_weights: The trainable weights of the epoch with the highest macro-F1.
    """

    step: int = 0
    dev_f1_by_epoch: list[float] = field(default_factory=list)
    best_weights: Weights = field(default_factory=dict)


@dataclass(frozen=True)
class Checkpoint:
    """A checkpoint file and the objects whose state it stores.

    Attributes:
        path: The file.
        run_hash: A hash of the data and the settings. Only a run with the same hash can resume.
        model: The model. Only its trainable weights are stored.
        optimizer: The optimizer.
        scheduler: The learning rate scheduler.
    """

    path: Path
    run_hash: str
    model: Any
    optimizer: Any
    scheduler: Any

    def save(self, state: TrainingState) -> None:
        """Write `state` and the state of the model, optimizer and scheduler, atomically."""
        # Existing checkpoints have these keys, including their spelling.
        content = {
            "run": self.run_hash,
            "weights": copy_trainable_weights(self.model),
            "optimiser": self.optimizer.state_dict(),
            "schedule": self.scheduler.state_dict(),
            "progress": vars(state),
        }
        with write_atomically(self.path) as temp_path:
            torch.save(content, temp_path)

    def restore(self, overwrite: bool = False) -> TrainingState:
        """Load the file, if it exists, into the model, optimizer and scheduler.

        Args:
            overwrite: Ignore a file from a run with a different hash.

        Returns:
            The stored state, or the initial state if there is no file.

        Raises:
            InputError: If the file is corrupt, or is from a run with a different hash.
        """
        if not self.path.exists():
            return TrainingState()
        try:
            content = torch.load(self.path, map_location="cpu", weights_only=True)
        except Exception:  # torch raises many unrelated exception types for a corrupt file.
            message = f"The checkpoint {self.path} is corrupt. Delete it to restart training."
            raise InputError(message, ErrorCode.CORRUPT_FILE) from None
        if content["run"] != self.run_hash:
            if overwrite:
                return TrainingState()
            raise InputError(
                f"The checkpoint {self.path} is from a run with different data or settings. "
                "Repeat that run's command to resume it, or set `overwrite=True` to discard it.",
                ErrorCode.OUTPUT_EXISTS,
                "overwrite",
            )
        self.model.load_state_dict(content["weights"], strict=False)
        self.optimizer.load_state_dict(content["optimiser"])
        self.scheduler.load_state_dict(content["schedule"])
        return TrainingState(**content["progress"])
