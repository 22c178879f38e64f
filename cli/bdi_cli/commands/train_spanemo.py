"""The `bdi train-spanemo` command."""

from pathlib import Path
from typing import Annotated

from typer import Option

from bdi_cli.extras import require_extra
from bdi_cli.options.common import DeviceOption, Overwrite, Seed
from bdi_cli.output.terminal import print_to_stderr, track_progress
from bdi_core.files import check_output_directory
from bdi_train.settings import EmotionLabels, SpanEmoSettings


def train_spanemo(
    train: Annotated[Path, Option(help="The training file: SemEval-2018 E-c or GoEmotions.")],
    dev: Annotated[Path, Option(help="The development file, to select the epoch and threshold.")],
    out: Annotated[Path, Option(help="The output directory. An interrupted run in it resumes.")],
    test: Annotated[Path | None, Option(help="The test file, evaluated once at the end.")] = None,
    labels: Annotated[
        EmotionLabels, Option(help="For GoEmotions: its 7 Ekman groups, or all 28 labels.")
    ] = "ekman",
    encoder: Annotated[
        str, Option(help="The base encoder: a hub name or directory.")
    ] = SpanEmoSettings.encoder,
    rank: Annotated[
        int, Option(min=0, help="The adapter's rank. 0 fine-tunes every weight, as in the paper.")
    ] = SpanEmoSettings.rank,
    epochs: Annotated[int, Option(min=1, help="Passes over --train.")] = SpanEmoSettings.epochs,
    batch_size: Annotated[int, Option(min=1, help="Texts per step.")] = SpanEmoSettings.batch_size,
    seed: Seed = 0,
    device: DeviceOption = "auto",
    overwrite: Overwrite = False,
) -> None:
    """Train a SpanEmo encoder on emotions, for `bdi train --system spanemo --encoder DIRECTORY`."""
    require_extra("train")
    from bdi_train.spanemo.emotions import read_emotions

    train_dataset, dev_dataset = read_emotions(train, labels), read_emotions(dev, labels)
    test_dataset = read_emotions(test, labels) if test else None
    settings = SpanEmoSettings(encoder, rank, epochs, batch_size, seed, device)
    check_output_directory(out, inputs=filter(None, [train, dev, test, Path(encoder)]))

    print_to_stderr("Loading the encoder (its first use downloads it)...")
    from bdi_train.spanemo import output, training

    training.train_spanemo(
        train_dataset, dev_dataset, test_dataset, settings, out, track_progress, overwrite=overwrite
    )
    print_to_stderr(f"\n{output.read_card(out)}\nWrote {out}.")
