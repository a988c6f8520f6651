import pytest

from whenthen.data.load import load
from whenthen.options import ReadOptions


@pytest.fixture
def read(tmp_path):
    """Load text or bytes by way of a file."""

    def read(content, *, saved=None, needs=(), **options):
        path = tmp_path / "log.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return load(path, ReadOptions(**options), saved=saved, needs=needs)

    return read
