import numpy as np
import torch

from bdi_handlers.evidence.classifier import SentenceHead
from bdi_handlers.evidence.labels import STATED, SUICIDAL_THOUGHTS
from bdi_train.encoders.loading import load_encoder
from bdi_train.evidence.corpus import build_example, read_unrelated_examples
from bdi_train.evidence.training import train_sentence_classifier


def test_unrelated_examples_exclude_personal_sadness(tmp_path):
    path = tmp_path / "train.tsv"
    path.write_text("I am so sad about zqx.\t25\ta\nThe zqx bus is late. So it goes.\t27\tb\n")
    texts = [example.text for example in read_unrelated_examples(path)]
    assert [text for text in texts if "zqx" in text] == ["the zqx bus is late."]


def test_saved_classifier_fits_examples(tmp_path):
    stated, unrelated = build_example("9:2", "I want to die."), build_example("-", "It is raining.")
    losses = train_sentence_classifier([stated] * 16, [unrelated], tmp_path, epochs=20)
    assert losses[-1] < losses[0] / 2
    encoder = load_encoder(str(tmp_path))
    with torch.no_grad():
        means = [
            encoder.model(**encoder.tokenizer(example.text, return_tensors="pt"))[0][0].mean(0)
            for example in (stated, unrelated)
        ]
    probabilities = SentenceHead.load(tmp_path).predict(np.stack(means))
    stated_probability, unrelated_probability = probabilities[:, SUICIDAL_THOUGHTS, STATED].sum(1)
    assert stated_probability > 0.5 > unrelated_probability
