"""The tests run against the installed package, and the program that came with it."""

import subprocess
import sysconfig
from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def repository():
    return Path(__file__).parents[3]


@pytest.fixture
def source(repository):
    """The kernel `vector_add`, for gfx942."""
    return (repository / "examples/vector_add.s").read_text()


@pytest.fixture
def program_path():
    return Path(sysconfig.get_path("scripts")) / "wavesmith"


@pytest.fixture
def program(program_path):
    """Run a `wavesmith` command line, and give its standard output."""
    return lambda line: subprocess.check_output([program_path, *line.split()])
