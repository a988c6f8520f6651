import polars as pl
import pytest

from whenthen import datasets


@pytest.fixture(scope="session")
def houses():
    """Six simulated greenhouses. In the last two, irrigation has nothing to do with humidity."""
    kept = ["time", "wind", "irrigation", "humidity"]
    logs = {f"g{n + 1}": datasets.greenhouse(3000, seed=n).data.select(kept) for n in range(6)}
    for name in ("g5", "g6"):
        logs[name] = logs[name].with_columns(pl.col("irrigation").reverse())
    return logs


@pytest.fixture(scope="session")
def table(houses):
    """All of them in one frame, with their rows interleaved."""
    parts = [log.with_columns(house=pl.lit(name)) for name, log in houses.items()]
    return pl.concat(parts).sort("time", maintain_order=True)


@pytest.fixture
def folder(houses, tmp_path):
    for name, log in houses.items():
        log.write_csv(tmp_path / f"{name}.csv")
    return tmp_path
