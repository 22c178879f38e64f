from types import SimpleNamespace

import pytest
from filelock import FileLock

from bdi_archive.reading import extract_bundle
from bdi_archive.torchserve.server import run_server
from bdi_handlers.predictor import Predictor
from bdi_train.settings import BERT
from support.cli import run_cli_subprocess
from support.samples import SMALL_ENCODER
from support.small_models import save_random_elmo, save_random_lexicon, save_random_model


@pytest.fixture(scope="session")
def small_models(tmp_path_factory):
    directory = tmp_path_factory.mktemp("small_models")
    return SimpleNamespace(
        bert=save_random_model(BERT, directory / "bert"),
        elmo=save_random_elmo(directory / "elmo"),
        lexicon=save_random_lexicon(directory / "vad.txt"),
    )


@pytest.fixture(scope="session")
def archive(study, shared_directory):
    """The default system with a small encoder. The first worker that needs it trains it."""
    path = shared_directory / "model" / "bdi.mar"
    with FileLock(shared_directory / "model.lock"):
        if not path.exists():
            result = run_cli_subprocess(
                *("train", "--posts", study.posts, "--gold", study.gold, "--out", path),
                *("--encoder", SMALL_ENCODER, "--trees", 30, "--folds", 3),
                *("--out-of-fold", path.with_name("folds.csv")),
            )
            assert result.returncode == 0, result.stderr
    return path


@pytest.fixture(scope="session")
def bundle(archive):
    with extract_bundle(archive) as directory:
        yield directory


@pytest.fixture(scope="session")
def predictor(bundle):
    return Predictor(bundle)


@pytest.fixture(scope="session")
def server(archive, tmp_path_factory):
    with run_server(archive, tmp_path_factory.mktemp("server")) as running_server:
        yield running_server


@pytest.fixture
def client(server):
    with server.create_client() as connected_client:
        yield connected_client
