"""The same rules from a real Dask cluster on loopback."""

import os
import signal
import socket
import subprocess
import sys

import distributed
import polars as pl
import pytest

import whenthen
from whenthen import WhenThenError, tasks
from whenthen.fleet.units import Unit

LAGGED = {"lag": "1,6", "max_when": 2, "min_confidence": 0.5}


@pytest.fixture(scope="module")
def client():
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            silence_logs=50,
        ) as cluster,
        distributed.Client(cluster, set_as_default=False) as connected,
    ):
        yield connected


@pytest.mark.parametrize(
    ("call", "options"),
    [
        ("mine_lagged", LAGGED),
        ("mine_segments", {"lag": "0,6", "evaluations": 2000}),
        ("mine", {"lag": 6, "target": ["humidity", "wind"]}),
    ],
)
def test_workers_give_the_rules_that_threads_do(client, houses, call, options):
    mine = getattr(whenthen, call)
    pair = pl.concat([houses[name].with_columns(house=pl.lit(name)) for name in ("g1", "g5")])
    for data, by in [(houses["g1"], None), (pair, "house")]:
        on_threads = mine(data, by=by, threads=2, **options)
        assert len(on_threads) > 0
        assert mine(data, by=by, scheduler=client, **options) == on_threads


def test_workers_read_their_own_files(client, folder, monkeypatch):
    expected = whenthen.mine_lagged(folder, **LAGGED)
    monkeypatch.setattr(Unit, "read", lambda *_: pytest.fail("the caller read a unit"))
    assert whenthen.mine_lagged(folder, scheduler=client.scheduler.address, **LAGGED) == expected
    checked = whenthen.check(expected, folder, scheduler=client)
    assert checked.frame["units"].equals(expected.frame["units"])


def test_workers_lay_a_list_of_events_beside_their_units(client, houses, folder):
    lists = [
        log.filter(pl.col("humidity") > 95).select("time", unit=pl.lit(name))
        for name, log in houses.items()
    ]
    pl.concat(lists).write_csv(events := folder / "events.csv")
    options = {"events": events, "ahead": "20min..40min"}
    alarm = whenthen.warn(folder, scheduler=client, **options)
    assert alarm == whenthen.warn(folder, **options)
    assert [unit["unit"] for unit in alarm[0].units] == list(houses)


def test_an_unreadable_unit_is_named_from_a_worker(client, folder):
    (folder / "g0.parquet").write_bytes(b"PAR1")
    rules = whenthen.mine_lagged(folder, scheduler=client, **LAGGED)
    assert (rules.complete, list(rules.settings["failed_units"])) == (False, ["g0"])


def test_killing_a_worker_in_mid_run_changes_nothing(client, folder, monkeypatch):
    expected = whenthen.mine_lagged(folder, **LAGGED)
    before = set(client.run(os.getpid).values())

    def kill_one(label, done, total):
        if (label, done) == ("Mining each unit", 1):
            os.kill(min(before), signal.SIGKILL)

    monkeypatch.setattr(tasks, "listeners", [kill_one])
    assert whenthen.mine_lagged(folder, scheduler=client, **LAGGED) == expected
    client.wait_for_workers(2)
    assert min(before) not in client.run(os.getpid).values()


@pytest.mark.parametrize("form", ["tcp://127.0.0.1:{}", "127.0.0.1:port{}"])
def test_an_unreachable_scheduler_gets_one_clear_message(folder, form):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = form.format(closed.getsockname()[1])
        command = [sys.executable, "-m", "whenthen", "lagged", folder, "--scheduler", address]
        done = subprocess.run(command, capture_output=True, text=True, timeout=40)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert f"Cannot use the Dask scheduler at {address}" in done.stderr


@pytest.mark.parametrize("place", ["scheduler", "worker"])
def test_a_cluster_without_the_package_is_refused_on_connecting(client, place):
    def hide():
        sys.hidden, sys.modules["whenthen"] = sys.modules.get("whenthen"), None

    def restore():
        del sys.modules["whenthen"]
        sys.modules.update({"whenthen": sys.hidden} if sys.hidden else {})

    run = client.run if place == "worker" else client.run_on_scheduler
    run(hide)
    try:
        refusal = pytest.raises(WhenThenError, match=f"Dask {place} at .* does not have whenthen")
        with refusal, tasks.running(None, client):
            pass
    finally:
        run(restore)


def test_a_closed_client_is_refused(client, folder):
    closed = distributed.Client(client.scheduler.address, set_as_default=False)
    closed.close()
    with pytest.raises(WhenThenError, match="client is closed"):
        whenthen.mine_lagged(folder, scheduler=closed)
