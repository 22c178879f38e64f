import shutil
import subprocess
import sys

import onnx
import onnxruntime
import pytest

from bdi_archive.reading import extract_bundle
from bdi_core.errors import ErrorCode
from bdi_handlers.encoder import devices
from bdi_handlers.encoder.encoder import Encoder
from bdi_handlers.manifest import Manifest
from support.errors import expect_error
from support.paths import STORED
from support.samples import POSTS


@pytest.fixture(scope="module")
def bundle():
    with extract_bundle(STORED / "format-2" / "bdi.mar") as directory:
        yield directory


@pytest.fixture
def mock_gpu(monkeypatch):
    monkeypatch.setattr(devices, "find_cuda_problem", lambda: None)


def load_encoder(bundle, precision="auto", device="auto"):
    return Encoder(bundle / "encoder", Manifest.load(bundle).encoder, precision, device)


def encode_posts(encoder):
    return encoder.encode(list(encoder.windower.split(POSTS))).mean()


def corrupt_int8_weights(bundle):
    graph = onnx.load(bundle / "encoder" / "int8.onnx", load_external_data=False).graph
    with (bundle / "encoder" / "weights.bin").open("r+b") as file:
        for tensor in graph.initializer:
            if tensor.name.endswith("value.int8"):
                location = {entry.key: entry.value for entry in tensor.external_data}
                file.seek(int(location["offset"]))
                file.write(bytes(int(location["length"])))
                break


@pytest.mark.parametrize(
    ("precision", "device", "expected"),
    [
        ("auto", "auto", "cuda half, cuda float, cpu int8, cpu float"),
        ("auto", "cuda", "cuda half, cuda float"),
        ("auto", "cpu", "cpu int8, cpu float"),
        ("int8", "auto", "cpu int8"),
        ("float", "auto", "cuda float, cpu float"),
    ],
)
def test_candidate_order_with_gpu(mock_gpu, precision, device, expected):
    assert ", ".join(map(" ".join, devices.list_runtime_candidates(precision, device))) == expected


def test_int8_conflicts_with_cuda(mock_gpu):
    with expect_error(ErrorCode.CONFLICTING_OPTIONS, "precision"):
        devices.list_runtime_candidates("int8", "cuda")


def test_device_selection_without_gpu(bundle):
    encoder = load_encoder(bundle)
    assert (encoder.device, encoder.precision) == ("cpu", "int8")
    with expect_error(ErrorCode.DEVICE_UNAVAILABLE, "device"):
        load_encoder(bundle, device="cuda")


@pytest.mark.parametrize(
    ("has_driver", "visible_devices", "precision", "device", "warning_count"),
    [
        (True, None, "auto", "auto", 1),
        (True, "0", "float", "auto", 1),
        (True, "", "auto", "auto", 0),
        (True, None, "auto", "cpu", 0),
        (True, None, "int8", "auto", 0),
        (False, None, "auto", "auto", 0),
    ],
)
def test_cuda_startup_failure_warning(
    has_driver, visible_devices, precision, device, warning_count, monkeypatch, caplog
):
    problem = "libcurand is missing"
    monkeypatch.setattr(devices, "has_nvidia_driver", lambda: has_driver)
    monkeypatch.setattr(devices, "find_cuda_problem", lambda: problem)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES")
    if visible_devices is not None:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible_devices)
    assert dict(devices.list_runtime_candidates(precision, device)).keys() == {"cpu"}
    assert [record.levelname for record in caplog.records] == ["WARNING"] * warning_count
    assert caplog.text.count(problem) == warning_count


@pytest.mark.filterwarnings("ignore:Specified provider")  # From a CPU-only ONNX Runtime build.
def test_provider_fallback_is_detected(bundle, mock_gpu):
    assert load_encoder(bundle).device == "cpu"
    with expect_error(ErrorCode.MODEL_LOAD_FAILED, mentions="cuda"):
        load_encoder(bundle, device="cuda")


@pytest.mark.skipif(
    devices.CUDA_PROVIDER not in onnxruntime.get_available_providers(), reason="CPU-only build"
)
def test_driver_without_gpu_is_detected(monkeypatch, request):
    monkeypatch.setattr(devices, "has_nvidia_driver", lambda: True)
    devices.find_cuda_problem.cache_clear()
    request.addfinalizer(devices.find_cuda_problem.cache_clear)
    assert "could not start CUDA" in devices.find_cuda_problem()


def test_gpu_path_on_cpu_provider(bundle, mock_gpu, monkeypatch):
    monkeypatch.setitem(devices.PROVIDERS, "cuda", devices.PROVIDERS["cpu"])
    encoder = load_encoder(bundle)
    assert (encoder.device, encoder.precision) == ("cuda", "half")
    expected = encode_posts(load_encoder(bundle, "float", "cpu"))
    assert encode_posts(encoder) == pytest.approx(expected, abs=0.005)


def test_failed_self_check_falls_back(bundle, tmp_path, caplog):
    corrupt_bundle = shutil.copytree(bundle, tmp_path / "bundle")
    corrupt_int8_weights(corrupt_bundle)
    assert load_encoder(corrupt_bundle).precision == "float"
    assert "int8 graph failed its self-check" in caplog.text
    with expect_error(ErrorCode.SELF_CHECK_FAILED, "precision", mentions="int8"):
        load_encoder(corrupt_bundle, "int8")


def test_onnx_runtime_writes_no_telemetry(bundle, tmp_path):
    code = (
        "import pathlib, sys; from bdi_handlers.predictor import Predictor;"
        "Predictor(pathlib.Path(sys.argv[1]))"
    )
    subprocess.run([sys.executable, "-c", code, bundle], env={"HOME": str(tmp_path)}, check=True)
    assert list(tmp_path.iterdir()) == []
