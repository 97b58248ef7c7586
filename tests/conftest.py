import os
import platform
import shutil

os.environ.update(OPENBLAS_NUM_THREADS="1", no_proxy="127.0.0.1")

import pytest
from hypothesis import HealthCheck, settings

from aclib.backend.cpu import CpuBackend
from aclib.backend.cuda.backend import CudaBackend
from aclib.backend.cuda.driver import shared_driver
from tests.support.emulated_gpu import EmulatedDriver
from tests.support.scenes import write_corpus
from tests.support.stages import run

settings.register_profile(
    "quick", derandomize=True, deadline=None, max_examples=100, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def cpu():
    return CpuBackend(2)


@pytest.fixture(scope="session")
def emulated_driver(tmp_path_factory):
    if platform.system() != "Linux" or not shutil.which("g++"):
        pytest.skip("emulating the GPU needs Linux and g++")
    folder = tmp_path_factory.mktemp("kernels")
    return lambda **settings: EmulatedDriver(folder, **settings)


@pytest.fixture(scope="session")
def gpu_driver():
    """Skips only where there is no GPU; one that fails our own probe must fail the tests."""
    if not shutil.which("nvidia-smi") or not pytest.importorskip("cupy").cuda.is_available():
        pytest.skip("no GPU")
    return shared_driver()


@pytest.fixture(scope="session", params=["cpu", "emulated-fp32", "emulated-bf16", "gpu-fp32", "gpu-bf16"])
def backend(request, cpu):
    """Every backend: one suite checks them all against the same oracles."""
    kind, _, precision = request.param.partition("-")
    if kind == "cpu":
        return cpu
    driver = request.getfixturevalue(f"{kind}_driver")
    driver = driver() if kind == "emulated" else driver
    if precision == "bf16" and not driver.has_bf16:
        pytest.skip("this GPU has no bf16")
    return CudaBackend(driver, precision)


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    """Synthetic sounds with their data directory, split and MFCCs. Tests must not change it."""
    folder = tmp_path_factory.mktemp("corpus")
    run("make-demo-corpus", "--clips", 10, "--seconds", 0.8, folder / "sounds")
    run("prepare-data", "folders", folder / "sounds", folder / "data")
    run("split-data", folder / "data", folder)
    run("extract-feats", folder / "data", folder / "mfcc.h5")
    return folder


@pytest.fixture(scope="session")
def hierarchy(corpus):
    """The corpus's folder, with rbm.mdl, dnn.mdl and hdnn.mdl trained stage by stage."""
    train, small = corpus / "train/utt2label", ("--max-epochs", 4, "--learning-rate", 0.01)
    run("splice-dct", corpus / "mfcc.h5", corpus / "spliced.h5")
    run(
        "rbm-pretrain",
        "--hidden",
        32,
        "--gaussian-epochs",
        1,
        "--keys",
        train,
        corpus / "spliced.h5",
        corpus / "rbm.mdl",
    )
    run("nnet-train", *small, "--init", corpus / "rbm.mdl", corpus / "spliced.h5", train, corpus / "dnn.mdl")
    run("nnet-forward", corpus / "dnn.mdl", corpus / "spliced.h5", corpus / "first.h5")
    run("sparse-splice", corpus / "first.h5", corpus / "sparse.h5")
    run("nnet-train", *small, "--hidden", 16, corpus / "sparse.h5", train, corpus / "hdnn.mdl")
    return corpus


@pytest.fixture(scope="session")
def plus(corpus):
    """A small cnn-plus that has never heard an engine, with logmel.h5 beside it."""
    lines = (corpus / "train/utt2label").read_text().splitlines(keepends=True)
    (labels := corpus / "plus.labels").write_text("".join(line for line in lines if "engine" not in line))
    run(
        "extract-feats",
        "--type",
        "logmel",
        "--num-mel-bins",
        32,
        "--log-offset",
        1e-6,
        corpus / "data",
        corpus / "logmel.h5",
    )
    small = ("--channels", "16,32,32", "--batch-size", 16, "--learning-rate", 0.01, "--valid", "none")
    run("nnet-train", "--arch", "cnn-plus", *small, corpus / "logmel.h5", labels, corpus / "plus.mdl")
    return corpus / "plus.mdl"


@pytest.fixture(scope="session")
def detector(tmp_path_factory):
    """A small sed model of synthetic tones, beside its data directory, split and logmel.h5."""
    folder = write_corpus(tmp_path_factory.mktemp("detector"))
    run("prepare-data", "auto", folder / "audio", folder / "data", "--annotations", folder / "events.tsv")
    run("split-data", folder / "data", folder)
    run("extract-feats", "--type", "logmel", "--num-mel-bins", 32, folder / "data", folder / "logmel.h5")
    small = ("--channels", "8,16", "--hidden", 24, "--batch-size", 4, "--max-steps", 400, "--learning-rate", 0.01)
    files = (folder / "logmel.h5", folder / "train", folder / "sed.mdl")
    run("nnet-train", "--arch", "sed", *small, "--valid", folder / "valid", *files)
    return folder / "sed.mdl"
