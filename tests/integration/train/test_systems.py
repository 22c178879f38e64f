"""Each of the paper's systems, from `bdi train` to a response from TorchServe."""

from itertools import batched

import numpy as np
import pytest
import torch
import transformers

from bdi_archive.reading import extract_bundle
from bdi_archive.torchserve.server import run_server
from bdi_client import Post
from bdi_core.progress import track_silently
from bdi_handlers.predictor import Predictor
from bdi_train.encoders.embedder import build_embedder
from bdi_train.pipeline import train_starter
from bdi_train.settings import SYSTEMS, get_starter_settings
from support.cli import run_cli
from support.samples import TEXTS

DATED_POSTS = [Post(text=text, date=f"2021-03-{day:02}") for day, text in enumerate(TEXTS[:28], 1)]


@pytest.mark.parametrize(
    ("system", "options", "expected_in_card"),
    [
        ("spanemo", "--trees 10 --folds 2", "SpanEmo trained on GoEmotions"),
        (
            "bert-cls",
            "--trees 10 --folds 2 --encoder {bert} --features empath",
            "[CLS] state, empath; joined",
        ),
        (
            "elmo",
            "--trees 10 --folds 2 --encoder {elmo} --nrc-vad {lexicon}",
            "forbid passing it on",
        ),
        ("mtl", "--epochs 2 --encoder {bert} --aggregate sum", "the sum over posts"),
    ],
    ids=["spanemo", "bert-cls", "elmo", "mtl"],
)
def test_system_trains_and_serves(system, options, expected_in_card, small_models, study, tmp_path):
    archive = tmp_path / "bdi.mar"
    result = run_cli(
        *("train", "--system", system, "--posts", study.posts, "--gold", study.gold),
        *("--out", archive, *(option.format(**vars(small_models)) for option in options.split())),
    )
    assert result.returncode == 0, result.stderr
    assert expected_in_card in result.stderr
    assert (tmp_path / "bdi.curves.png").exists() == (system == "mtl")
    with run_server(archive, tmp_path) as server, server.create_client() as client:
        response = client.predict(DATED_POSTS[::-1])
        assert client.predict([]).status == "abstained"
    assert (response.model.system, len(response.answers)) == (system, 21)
    assert ("trained on GoEmotions" in response.model.trained_on) == (system == "spanemo")
    with extract_bundle(archive) as bundle:
        assert Predictor(bundle).predict(DATED_POSTS) == response


@pytest.mark.parametrize("system", ["spanemo", "bert-cls"])
def test_joined_windows_match_transformers(system, small_models, tmp_path):
    texts = [text for text in TEXTS if text.isascii() and "..." not in text and "!!" not in text]
    texts = texts[:50]
    posts = [Post(text=text, date=f"{2099 - index}-01-01") for index, text in enumerate(texts)]
    tokenizer = transformers.AutoTokenizer.from_pretrained(small_models.bert)
    cls_id, *token_ids, sep_id = tokenizer(" ".join(reversed(texts))).input_ids
    model = transformers.AutoModel.from_pretrained(small_models.bert).requires_grad_(False)
    windows = [[cls_id, *chunk, sep_id] for chunk in batched(token_ids, 510, strict=False)]
    states = [model(torch.tensor([window])).last_hidden_state[0] for window in windows]
    expected = torch.cat([state[:1] if system == "bert-cls" else state for state in states]).mean(0)

    settings = SYSTEMS[system].override(encoder=str(small_models.bert), precision="float")
    embedding = build_embedder(settings, tmp_path, track_silently).embed(posts)
    assert len(windows) > 2
    assert (embedding.post_counts.used, embedding.post_counts.tokens) == (
        50,
        sum(map(len, windows)),
    )
    np.testing.assert_allclose(embedding.compute_mean(), expected, atol=2e-5)


def test_emotion_dynamics_uses_date_order(small_models, tmp_path):
    settings = SYSTEMS["bert"].override(
        encoder=str(small_models.bert), features=("emotion-dynamics",), nrc_vad=small_models.lexicon
    )
    embedder = build_embedder(settings, tmp_path, track_silently)
    undated_posts = [Post(text=post.text) for post in DATED_POSTS]
    expected = embedder.embed(undated_posts).lexical.tolist()
    assert embedder.embed(DATED_POSTS[::-1]).lexical.tolist() == expected
    assert embedder.embed(undated_posts[::-1]).lexical.tolist() != expected


def test_starter_supports_joined_windows(small_models, tmp_path):
    settings = get_starter_settings("spanemo").override(encoder=str(small_models.bert), trees=2)
    train_starter(settings, tmp_path)
    prediction = Predictor(tmp_path).predict(DATED_POSTS)
    assert (prediction.model.system, prediction.interval) == ("spanemo", None)
    assert "model-written" in prediction.model.trained_on
