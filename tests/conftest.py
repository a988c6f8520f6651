from pathlib import Path

import pytest
from hypothesis import settings

from whenthen.options.reading import ReadOptions
from whenthen.table.load import load

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder of public data that lies beside the checkout."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public data is not in ../shared/data")
    return folder


@pytest.fixture
def read(tmp_path):
    """Load text or bytes by way of a file."""

    def read(content, *, saved=None, needs=(), **options):
        path = tmp_path / "log.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return load(path, ReadOptions(**options), saved=saved, needs=needs)

    return read
