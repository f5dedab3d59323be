"""Installing the peers in a folder of their own, and keeping their copies of the models there."""

import os
import shutil
import subprocess
import sys
import tarfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

CTRANSLATE2 = "4.9.5"
LLAMA_CPP_PYTHON = "0.3.38"
LLAMA_CPP_NEEDS = ("diskcache==5.6.3", "protobuf==7.37.1")  # beyond Turnmark's own; protobuf is for converting T5


@dataclass(frozen=True)
class Peers:
    folder: Path

    def ctranslate2(self) -> Path:
        """A folder to import `ctranslate2` from."""
        return made(self.folder / f"ctranslate2-{CTRANSLATE2}", _install_ctranslate2)

    def llama_cpp(self) -> Path:
        """A folder to import `llama_cpp` from. llama.cpp's own source is in its vendor/llama.cpp."""
        return made(self.folder / f"llama-cpp-python-{LLAMA_CPP_PYTHON}", _build_llama_cpp)

    def converted(self, name: str, convert: Callable[[Path], object]) -> Path:
        """A peer's copy of a model."""
        return made(self.folder / "models" / name, convert)


def made(path: Path, make: Callable[[Path], object]) -> Path:
    """Made on first use, under another name, so that an interrupted run leaves nothing half done."""
    if not path.exists():
        print(f"Making {path}", file=sys.stderr, flush=True)
        path.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=path.parent) as scratch:
            make(Path(scratch, path.name))
            Path(scratch, path.name).rename(path)
    return path


def run(*command: str | Path, imports_from: Path | None = None) -> None:
    """Quiet unless it fails."""
    environment = os.environ | ({"PYTHONPATH": str(imports_from)} if imports_from else {})
    result = subprocess.run(
        command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace"
    )
    if result.returncode:
        print(result.stdout[-4000:], file=sys.stderr)
        raise RuntimeError(result.stdout.strip().rpartition("\n")[2] or f"{command[0]} failed")


def _pip(action: str, *arguments: str | Path) -> None:
    # Never with dependencies: the peers use Turnmark's own torch, transformers and numpy.
    run(sys.executable, "-m", "pip", action, "--no-deps", *arguments)


def _install_ctranslate2(target: Path) -> None:
    _pip("install", "--target", target, f"ctranslate2=={CTRANSLATE2}")


def _build_llama_cpp(target: Path) -> None:
    """Only the library, with llama.cpp's defaults. pip would build the tools too, and discard the converter."""
    if not shutil.which("cmake"):
        raise RuntimeError("Building llama.cpp needs CMake and a C++ compiler.")
    scratch = target.parent
    _pip("download", "--no-binary", "llama-cpp-python", "--dest", scratch, f"llama-cpp-python=={LLAMA_CPP_PYTHON}")
    with tarfile.open(next(scratch.glob("*.tar.gz"))) as archive:
        archive.extractall(scratch / "source", filter="data")
    next((scratch / "source").iterdir()).rename(target)
    _pip("install", "--target", target, *LLAMA_CPP_NEEDS)

    settings = {"CMAKE_BUILD_TYPE": "Release", "GGML_NATIVE": "ON", "BUILD_SHARED_LIBS": "ON"}
    settings |= {"CMAKE_BUILD_RPATH_USE_ORIGIN": "ON"}
    settings |= {f"LLAMA_BUILD_{part}": "OFF" for part in ("COMMON", "TESTS", "TOOLS", "EXAMPLES", "SERVER", "APP")}
    build = scratch / "build"
    run("cmake", "-S", target / "vendor/llama.cpp", "-B", build, *(f"-D{key}={to}" for key, to in settings.items()))
    run("nice", "cmake", "--build", build, "--target", "llama", "--parallel", str(len(os.sched_getaffinity(0))))
    shutil.copytree(build / "bin", target / "llama_cpp/lib", symlinks=True, dirs_exist_ok=True)
