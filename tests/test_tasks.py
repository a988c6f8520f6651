"""The runner: order, stopping, progress and errors, on threads and on Dask."""

import operator
import threading

import distributed
import numpy as np
import pytest

from whenthen import WhenThenError, tasks
from whenthen.tasks import Runner, running


def local_cluster():
    return distributed.LocalCluster(
        n_workers=1,
        threads_per_worker=2,
        processes=False,
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        host="127.0.0.1",
        protocol="tcp",
        silence_logs=50,
    )


@pytest.fixture(scope="module", params=["serial", "threads", "dask"])
def runner(request):
    if request.param != "dask":
        yield Runner(1 if request.param == "serial" else 3)
        return
    with local_cluster() as cluster, running(None, cluster) as on_dask:
        yield on_dask


def test_results_come_in_order_with_progress(runner, monkeypatch):
    heard = []
    monkeypatch.setattr(tasks, "listeners", [lambda *progress: heard.append(progress)])
    assert list(runner.map(operator.mul, 3, range(30), "Work")) == list(range(0, 90, 3))
    assert heard == [("Work", done, 30) for done in range(1, 31)]
    assert list(runner.map(operator.mul, 3, [])) == []


def test_what_is_shared_may_be_large_and_tasks_arrive_unchanged(runner):
    assert list(runner.map(operator.getitem, np.arange(10**5), [5, 99_999])) == [5, 99_999]
    shaped_like_a_call = [(len, "abc")]
    assert list(runner.map(operator.add, (), shaped_like_a_call)) == shaped_like_a_call


def test_a_tasks_error_reaches_the_caller(runner):
    with pytest.raises(ZeroDivisionError):
        list(runner.map(operator.truediv, 1, [1, 0, 2]))


def test_closing_early_stops_running_and_waiting_tasks():
    started = []

    def work(_, task):
        started.append(task)
        while task:
            list(Runner().map(lambda *_: threading.Event().wait(0.001), None, [0]))

    results = Runner(2).map(work, None, range(1000))
    next(results)
    results.close()
    assert len(started) <= 9


def test_a_quiet_thread_keeps_notes_and_counts_back(monkeypatch):
    heard = []
    monkeypatch.setattr(tasks, "listeners", [lambda label, *_: heard.append(label)])
    monkeypatch.setattr(tasks, "readers", [heard.append])
    with tasks.quietly():
        tasks.announce("Counting", 1, 2)
        tasks.tell(lambda: "within")
        tasks.announce("Compiling")
    tasks.tell(lambda: "after")
    assert heard == ["Compiling", "after"]


def test_a_cluster_that_loses_its_workers_is_an_error_not_a_wait(monkeypatch):
    monkeypatch.setattr(tasks, "WORKER_SECONDS", 0.5)
    monkeypatch.setattr(tasks, "CONNECT_SECONDS", 1)
    with local_cluster() as cluster, running(None, cluster) as runner:
        cluster.scale(0)
        while runner.client.nthreads():
            threading.Event().wait(0.01)
        with pytest.raises(WhenThenError, match="stopped answering"):
            list(runner.map(operator.mul, 3, [1]))


@pytest.mark.parametrize("address", ["", "nonsense://127.0.0.1:1"])
def test_a_bad_address_is_refused(address):
    with pytest.raises(WhenThenError, match="scheduler"), running(None, address):
        pass
