"""Training the sentence classifier: `python -m bdi_train.evidence.training --help`."""

import argparse
from collections.abc import Sequence
from pathlib import Path

import peft
import torch
from safetensors.torch import save_file

from bdi_handlers.evidence.classifier import SentenceHead
from bdi_handlers.evidence.labels import TOPIC_COUNT, Status
from bdi_train.accelerator import Accelerator
from bdi_train.encoders.identity import Adapter, Tuning
from bdi_train.encoders.loading import ADAPTER_FILE, attach_adapter, load_encoder
from bdi_train.evidence.corpus import read_labeled_examples, read_unrelated_examples
from bdi_train.evidence.fine_tuning import SentenceExample, SentenceNetwork, fine_tune

_ADAPTER = Adapter(base="sentence-transformers/all-MiniLM-L6-v2", rank=32)
_DESCRIPTION = "all-MiniLM-L6-v2, tuned on model-written, model-labelled sentences"
_LEARNING_RATE = 1.5e-3


def train_sentence_classifier(
    labeled: Sequence[SentenceExample],
    unrelated: Sequence[SentenceExample],
    output_directory: Path,
    epochs: int,
) -> list[float]:
    """Fine-tune a low-rank adapter and a head, and save them as `sentence_model` expects.

    Args:
        labeled: The corpus.
        unrelated: Sentences on no topic.
        output_directory: An existing directory.
        epochs: The number of passes over `labeled`.

    Returns:
        Each epoch's mean loss.
    """
    base = load_encoder(_ADAPTER.base)
    for module in base.model.modules():
        if isinstance(module, torch.nn.Dropout):
            module.p = 0  # The base weights are frozen, and dropout is slow on a CPU.
    torch.manual_seed(0)
    network = SentenceNetwork(attach_adapter(_ADAPTER, base.model), TOPIC_COUNT, len(Status))
    network.to(Accelerator("auto").device)
    options = {"epochs": epochs, "seed": 0}
    losses = list(
        fine_tune(
            network, base.tokenizer, labeled, unrelated, learning_rate=_LEARNING_RATE, **options
        )
    )
    network.cpu().half().requires_grad_(False)
    save_file(peft.get_peft_model_state_dict(network.encoder), output_directory / ADAPTER_FILE)
    hidden_weights = torch.cat([network.hidden.weight, network.hidden.bias[:, None]], dim=1)
    SentenceHead(hidden_weights.numpy(), network.fold_output_weights().numpy()).save(
        output_directory
    )
    Tuning(description=_DESCRIPTION, adapter=_ADAPTER).save(output_directory)
    return losses


def main() -> None:
    """Train on the corpus, with GoEmotions comments as unrelated sentences."""
    parser = argparse.ArgumentParser(description=main.__doc__)
    parser.add_argument("--goemotions", type=Path, required=True, help="its train.tsv")
    parser.add_argument("--out", type=Path, required=True, help="a new directory")
    parser.add_argument("--epochs", type=int, default=6)
    arguments = parser.parse_args()
    labeled, unrelated = read_labeled_examples(), read_unrelated_examples(arguments.goemotions)
    arguments.out.mkdir()
    losses = train_sentence_classifier(labeled, unrelated, arguments.out, arguments.epochs)
    print("Loss by epoch:", *(f"{loss:.3f}" for loss in losses))


if __name__ == "__main__":
    main()
