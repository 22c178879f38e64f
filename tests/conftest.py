import os
from types import SimpleNamespace

import pytest
from hypothesis import settings

from bdi_train.starter.corpus import read_corpus
from bdi_train.starter.simulation import simulate_subjects
from support.samples import TEXTS, write_gold, write_posts

settings.register_profile("seeded", derandomize=True, max_examples=50, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared_directory(tmp_path_factory, worker_id):
    """A temporary directory that all xdist workers of one run share."""
    base_directory = tmp_path_factory.getbasetemp()
    return base_directory if worker_id == "master" else base_directory.parent


@pytest.fixture(scope="session", autouse=True)
def isolated_environment(shared_directory):
    """Set BDI_TEST_CACHE_HOME to keep the exported encoders between runs."""
    cache_home = os.environ.get("BDI_TEST_CACHE_HOME", shared_directory / "artifact_cache")
    with pytest.MonkeyPatch.context() as patch:
        for name in ("BDI_URL", "BDI_API_KEY", "BDI_KEY_FILE", "BDI_PRECISION", "BDI_DEVICE"):
            patch.delenv(name, raising=False)
        patch.setenv("BDI_CACHE_HOME", str(cache_home))
        # The exact comparisons in the tests hold on a CPU; a GPU is exact only up to rounding.
        patch.setenv("CUDA_VISIBLE_DEVICES", "")
        yield


@pytest.fixture(scope="session")
def study(tmp_path_factory):
    """Thirty simulated subjects with up to six posts each, and no post in common."""
    directory = tmp_path_factory.mktemp("study")
    simulated = simulate_subjects(read_corpus(with_forum=False), 30, 1)
    histories, answers, used_indices = {}, {}, set()
    for number, subject in enumerate(simulated):
        indices = [index for index in subject.post_indices if index not in used_indices][:6]
        used_indices.update(indices)
        histories[f"p{number:02}"] = [TEXTS[index] for index in indices]
        answers[f"p{number:02}"] = subject.answers
    return SimpleNamespace(
        histories=histories,
        answers=answers,
        posts=write_posts(directory / "posts.jsonl", histories),
        gold=write_gold(directory / "gold.txt", answers),
    )
