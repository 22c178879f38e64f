import math
import random
from dataclasses import replace
from pathlib import Path

import pytest
import torch
import transformers
from safetensors.torch import load_file

from bdi_core.errors import ErrorCode
from bdi_core.progress import track_silently
from bdi_train.encoders.loading import load_encoder
from bdi_train.encoders.revisions import get_revision
from bdi_train.settings import BERT, SPANEMO, SpanEmoSettings
from bdi_train.spanemo.emotions import read_emotions
from bdi_train.spanemo.model import LabelPrefix, SpanEmo, compute_joint_loss
from bdi_train.spanemo.training import train_spanemo
from support.cli import run_cli
from support.errors import expect_error
from support.samples import SMALL_ENCODER, TEXTS

SEMEVAL_LABELS = (
    "anger anticipation disgust fear joy love optimism pessimism sadness surprise trust"
)
EKMAN_LABELS = ["anger", "disgust", "fear", "joy", "sadness", "surprise", "neutral"]
# A keyword for each Ekman group, by the index of a GoEmotions label in that group.
KEYWORDS = {
    3: "furious",
    11: "gross",
    19: "scared",
    15: "thanks",
    16: "crying",
    7: "why",
    27: "table",
}


@pytest.fixture(scope="module")
def goemotions_path(tmp_path_factory):
    path = tmp_path_factory.mktemp("emotions") / "train.tsv"
    label_indices = random.Random(0).choices(list(KEYWORDS), k=160)
    rows = (
        f"{KEYWORDS[index]} {text.split()[1]}\t{index}\tid\n"
        for index, text in zip(label_indices, TEXTS, strict=False)
    )
    path.write_text("".join(rows))
    return path


def predict_emotions(model_directory, texts):
    encoder = load_encoder(str(model_directory))
    prefix = LabelPrefix(encoder.tokenizer, EKMAN_LABELS)
    model = SpanEmo(encoder.model, prefix.token_indices).eval()
    model.head.load_state_dict(load_file(Path(model_directory, "head.safetensors")))
    return [EKMAN_LABELS[index] for index in model(prefix.tokenize(texts)).argmax(1)]


def test_joint_loss_matches_formula():
    logits = torch.tensor([[0.8, 0.3, 0.6], [0.5, 0.5, 0.5]]).logit()
    targets = torch.tensor([[1.0, 0, 0], [0, 0, 0]])
    cross_entropy = -math.log(0.8 * 0.7 * 0.4 * 0.5**3) / 6
    correlation = ((math.exp(0.3 - 0.8) + math.exp(0.6 - 0.8)) / 2 + 0) / 2
    expected = 0.8 * cross_entropy + 0.2 * correlation
    assert compute_joint_loss(logits, targets) == pytest.approx(expected)


def test_semeval_prefix_matches_original():
    tokenizer = transformers.AutoTokenizer.from_pretrained(BERT, revision=get_revision(BERT))
    prefix = LabelPrefix(tokenizer, SEMEVAL_LABELS.split())
    tokens = tokenizer.convert_ids_to_tokens(prefix.tokenize(["Rain"]).input_ids[0])
    words = SEMEVAL_LABELS.replace("pessimism", "hopeless").split()
    assert tokens == ["[CLS]", *words[:-1], "or", "trust", "?", "[SEP]", "rain", "[SEP]"]
    assert [tokens[index] for index in prefix.token_indices] == words


def test_command_trains_loadable_adapter(goemotions_path, tmp_path):
    path = goemotions_path
    result = run_cli(
        *("train-spanemo", "--train", path, "--dev", path, "--test", path, "--out", tmp_path),
        *("--encoder", SMALL_ENCODER, "--epochs", 6, "--batch-size", 8),
    )
    assert result.returncode == 0, result.stderr
    texts = [f"{keyword} today" for keyword in KEYWORDS.values()]
    assert predict_emotions(tmp_path, texts) == EKMAN_LABELS


@pytest.mark.parametrize(
    ("rank", "weights_file"), [(4, "adapter.safetensors"), (0, "model.safetensors")]
)
def test_resumed_run_matches_uninterrupted(
    rank, weights_file, goemotions_path, small_models, tmp_path
):
    dataset = read_emotions(goemotions_path, "ekman")
    resumed, uninterrupted = tmp_path / "resumed", tmp_path / "uninterrupted"

    def run_training(output_directory, track=track_silently, seed=0):
        settings = SpanEmoSettings(str(small_models.bert), rank, seed=seed)
        return train_spanemo(
            dataset, dataset, None, settings, output_directory, track, checkpoint_interval_seconds=0
        )

    def track_with_interrupt(steps, description, total):
        for index, step in enumerate(steps):
            if (description, index) == ("Epoch 1 of 2", 3):
                raise KeyboardInterrupt
            yield step

    with pytest.raises(KeyboardInterrupt):
        run_training(resumed, track_with_interrupt)
    with expect_error(ErrorCode.OUTPUT_EXISTS, "overwrite", mentions="checkpoint.pt"):
        run_training(resumed, seed=1)
    # Only 2 of the epoch's 5 steps remain, so the interrupt recurs only if training restarts.
    assert run_training(resumed, track_with_interrupt) == run_training(uninterrupted)
    assert (resumed / weights_file).read_bytes() == (uninterrupted / weights_file).read_bytes()
    assert load_encoder(str(uninterrupted)).tuning == "SpanEmo trained on GoEmotions"
    with expect_error(ErrorCode.OUTPUT_EXISTS, "overwrite", mentions=[uninterrupted]):
        run_training(uninterrupted)


def test_corrupt_checkpoint_is_rejected(goemotions_path, small_models, tmp_path):
    dataset = read_emotions(goemotions_path, "ekman")
    (tmp_path / "checkpoint.pt").write_bytes(b"corrupt")
    with expect_error(ErrorCode.CORRUPT_FILE, mentions="checkpoint.pt"):
        train_spanemo(dataset, dataset, None, SpanEmoSettings(str(small_models.bert)), tmp_path)


@pytest.mark.parametrize("parameter", ["dev", "test"])
def test_mixed_corpora_are_rejected(parameter, goemotions_path, tmp_path):
    dataset = read_emotions(goemotions_path, "ekman")
    datasets = {"train": dataset, "dev": dataset, "test": dataset}
    datasets[parameter] = replace(dataset, corpus="SemEval-2018 E-c")
    with expect_error(ErrorCode.CONFLICTING_OPTIONS, parameter, mentions="SemEval-2018 E-c"):
        train_spanemo(**datasets, settings=SpanEmoSettings(), output_directory=tmp_path)


def test_builtin_adapter_classifies_emotions():
    texts = ["I hate you, you idiot!", "I'm terrified of tomorrow.", "I miss her and feel so sad."]
    assert predict_emotions(SPANEMO, texts) == ["anger", "fear", "sadness"]


def test_original_checkpoint_format_loads(tmp_path):
    weights = {name: value + 1 for name, value in load_encoder(BERT, 1).model.state_dict().items()}
    state = {f"bert.bert.{name}": value for name, value in weights.items()}
    state |= {"bert.bert.embeddings.position_ids": torch.arange(512), "ffn.0.bias": torch.ones(768)}
    path = tmp_path / "checkpoint.pt"
    torch.save(state, path)
    torch.testing.assert_close(dict(load_encoder(str(path), 1).model.state_dict()), weights)
    with expect_error(ErrorCode.CORRUPT_MODEL, mentions="encoder.layer.1"):
        load_encoder(str(path), 2)


def test_checkpoint_loading_executes_no_code(tmp_path):
    path, marker_path = tmp_path / "checkpoint.pt", tmp_path / "marker"

    class CreatesMarkerOnLoad:
        def __reduce__(self):
            return Path.touch, (marker_path,)

    torch.save({"bert.bert.x": CreatesMarkerOnLoad()}, path)
    with expect_error(ErrorCode.UNSUPPORTED_MODEL, mentions=path.name):
        load_encoder(str(path), 1)
    assert not marker_path.exists()
