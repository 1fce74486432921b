"""The SDKs that cannot share the project's environment. Each is installed once, in a cache folder."""

import hashlib
import shutil
import subprocess
import sys
from pathlib import Path

import platformdirs
import pytest
from filelock import FileLock

PYTHON_EXTRAS = ("uvicorn", "websockets", "platformdirs", "wrapt")
FRAMEWORKS = (
    "google-adk[a2a]==2.17.1",
    "langgraph==1.3.6",
    "langchain-core==1.9.6",
    "opentelemetry-exporter-otlp-proto-http==1.45.2",
    "langchain-openai==1.8.11",
    "pydantic-ai-slim[openai]==2.82.0",
    "fasta2a==2.1.1",
    "openai==3.76.1",
    "anthropic==2.25.0",
    "google-genai==3.12.0",
    "boto3==1.45.8",
    "litellm==1.114.2",
)
STRANDS = ("strands-agents[a2a]==1.70.0", "boto3==1.45.8")
NODE = ("@a2a-js/sdk@1.3.0", "express@5", "ws@8")


def python_03():
    return _python("0.3.26")


def python_13():
    return _python("1.3.0")


def frameworks():
    return _python("1.4.1", *FRAMEWORKS)


def strands():
    """Apart from the other frameworks, since it needs a2a-sdk 0.3."""
    return _python("0.3.26", *STRANDS)


def _python(version, *others):
    """A Python that has this version of a2a-sdk."""
    packages = (f"a2a-sdk[http-server]=={version}", *PYTHON_EXTRAS, *others)
    compiled = [] if others else ["--compile-bytecode"]  # Most of a framework is never imported.

    def build(folder):
        python = folder / "bin" / "python"
        if uv := shutil.which("uv", path=Path(sys.executable).parent) or shutil.which("uv"):
            return [
                [uv, "venv", "--python", sys.executable, folder],
                [uv, "pip", "install", *compiled, "-p", python, *packages],
            ]
        return [[sys.executable, "-m", "venv", folder], [python, "-m", "pip", "install", *packages]]

    return _built("python", (sys.version, sys.base_prefix, *packages), build) / "bin" / "python"


def node_modules():
    """A folder whose node_modules has @a2a-js/sdk."""
    if not (shutil.which("node") and shutil.which("npm")):
        pytest.skip("Node.js is not installed")
    return _built(
        "node", NODE, lambda folder: [["npm", "install", "--prefix", folder, "--no-audit", "--ignore-scripts", *NODE]]
    )


def _built(name, contents, build):
    cache = platformdirs.user_cache_path("taskwake-tests", ensure_exists=True)
    folder = cache / f"{name}-{hashlib.sha256(repr(contents).encode()).hexdigest()[:10]}"
    with FileLock(f"{folder}.lock"):
        if not (folder / "built").exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            for command in build(folder):
                done = subprocess.run(command, cwd=cache, capture_output=True, text=True, timeout=600)
                if done.returncode:
                    pytest.skip(f"The {name} test agent's packages could not be installed: {done.stderr[-500:]}")
            (folder / "built").touch()
    return folder
