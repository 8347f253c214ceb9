import gc
import io
import json
from typing import NamedTuple

import pytest
from hypothesis import HealthCheck, settings

import calview
from calview.cli.main import main

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_sessionfinish():
    """pytest collects garbage several times on its way out, which takes so long that xdist interrupts a worker."""
    gc.freeze()


@pytest.fixture(autouse=True)
def own_home(tmp_path_factory, monkeypatch):
    """No test reads or writes the names, settings or unsaved edits of whoever runs it."""
    home = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(home / "config"))
    monkeypatch.setenv("XDG_STATE_HOME", str(home / "state"))
    for name in ("NO_COLOR", "COLUMNS"):
        monkeypatch.delenv(name, raising=False)
    return home


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def cli(capsys, monkeypatch):
    def run(*arguments, stdin=b""):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        status = main(list(map(str, arguments)))
        return Outcome(status, *capsys.readouterr())

    return run


@pytest.fixture
def image(tmp_path):
    """demo:cal as a file."""
    return calview.open("demo:cal").save(tmp_path / "image.elf")


@pytest.fixture
def code_object(tmp_path):
    """demo:hsa as a file."""
    return calview.open("demo:hsa").save(tmp_path / "kernels.hsaco")


@pytest.fixture
def large_image(image):
    """demo:cal with a tail that makes it too large to be read whole."""
    with image.open("ab") as stream:
        stream.truncate(17 << 20)
    return image
