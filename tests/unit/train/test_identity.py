from pathlib import Path

import pytest

from bdi_train.encoders.identity import Tuning, get_encoder_identity
from bdi_train.encoders.revisions import PINNED_REVISIONS
from bdi_train.settings import BERT, MPNET, SPANEMO
from support.samples import SMALL_ENCODER


@pytest.mark.parametrize("model_name", [BERT, MPNET, SMALL_ENCODER])
def test_default_models_are_pinned(model_name):
    assert get_encoder_identity(model_name) == (model_name, PINNED_REVISIONS[model_name])


def test_adapter_identity_includes_base_revision(monkeypatch):
    base = Tuning.load(Path(SPANEMO)).adapter.base
    assert base in PINNED_REVISIONS
    identity = get_encoder_identity(SPANEMO)
    monkeypatch.setitem(PINNED_REVISIONS, base, "0" * 40)
    assert get_encoder_identity(SPANEMO) != identity
