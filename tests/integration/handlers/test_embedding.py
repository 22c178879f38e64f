import numpy as np
from tokenizers import Tokenizer

from bdi_handlers.predictor import Predictor
from support.samples import TEXTS
from support.training import build_posts


def test_batch_neighbors_have_no_effect(bundle):
    embedder = Predictor(bundle, memory_mb=0).embedder
    histories = {f"p{number}": build_posts(TEXTS[number::100][:number]) for number in range(40)}
    batched = dict(embedder.embed_each(histories))
    assert (
        sum(embedding.post_counts.tokens for embedding in batched.values()) > 25_000
    )  # Two groups.
    for subject, posts in histories.items():
        np.testing.assert_array_equal(
            batched[subject].compute_mean(), embedder.embed(posts).compute_mean()
        )


def test_long_post_keeps_every_token(predictor, bundle):
    text = " ".join(TEXTS[:40])
    tokenizer = Tokenizer.from_file(str(bundle / "encoder" / "tokenizer.json"))
    tokenizer.no_truncation()
    bos_token, *tokens, eos_token = tokenizer.encode(text).ids
    (windows,) = predictor.embedder.encoder.windower.split([text])
    assert len(windows) > 2
    assert {len(window) for window in windows[:-1]} == {512}
    assert {(window[0], window[-1]) for window in windows} == {(bos_token, eos_token)}
    assert [token for window in windows for token in window[1:-1]] == tokens


def test_special_tokens_are_plain_text(predictor):
    ((window,),) = predictor.embedder.encoder.windower.split(["[SEP]"])
    assert window[-1] not in window[1:-1]
