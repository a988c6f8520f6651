import json
import signal
import subprocess
import sys

import polars as pl
import pytest

from whenthen import RuleSet, WhenThenError, cli, datasets, mine_lagged, report, tasks
from whenthen.rules import storage

COMMAND = [sys.executable, "-m", "whenthen"]


@pytest.fixture
def run(tmp_path, monkeypatch, capfd):
    """The command, in this process and in a folder that holds log.csv."""
    datasets.furnace(300).data.with_columns(fixed=1).write_csv(tmp_path / "log.csv")
    (tmp_path / "empty.csv").write_text("time,a,b\n")
    monkeypatch.chdir(tmp_path)
    # What the command sets up for its own short life must not outlast a test.
    for name in ("set_threshold", "freeze"):
        monkeypatch.setattr(cli.gc, name, lambda *_: None)
    for name in ("listeners", "readers"):
        monkeypatch.setattr(tasks, name, [])
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")

    def run(line, *more):
        monkeypatch.setattr(sys, "argv", ["whenthen", *line.split(), *more])
        with pytest.raises(SystemExit) as stop:
            cli.main()
        return stop.value.code, *capfd.readouterr()

    return run


def test_json_is_alone_on_standard_output_and_equals_the_call(run):
    code, out, notes = run("lagged log.csv --lag 3h --max-when 2 --json -o rules.json")
    rules = mine_lagged("log.csv", lag="3h", max_when=2)
    assert (code, len(json.loads(out)["rules"])) == (0, len(rules))
    assert RuleSet.load("rules.json") == rules
    assert "fixed" in notes


@pytest.mark.parametrize(("command", "key"), [("check", "episodes"), ("explain", "criticality")])
def test_one_commands_file_is_the_next_ones_input(run, command, key):
    assert run("segments log.csv --evaluations 500 -o rules.json")[0] == 0
    code, out, _ = run(f"{command} log.csv --rules rules.json --json")
    rules = json.loads(out)["rules"]
    assert code == 0
    assert [r["counts"] for r in rules] == RuleSet.load("rules.json").frame["counts"].to_list()
    assert rules[0][key]


def test_the_ending_names_the_format(run):
    assert (
        run(
            "check log.csv -o out.csv -o out.json --rule",
            "wind_volume > 3400 => wind_pressure > 340",
        )[0]
        == 0
    )
    assert pl.read_csv("out.csv")["when"].to_list() == ["wind_volume > 3400"]
    assert str(RuleSet.load("out.json")[0].when[0]) == "wind_volume > 3400"


def test_a_report_never_replaces_its_data(tmp_path):
    (path := tmp_path / "log.csv").write_text("a,b\n1,2\n2,1\n")
    with pytest.raises(WhenThenError, match="the data itself"):
        report("a > 1 => b < 2", path, path)


@pytest.mark.parametrize(
    "line",
    [
        "check fleet --rule a>1=>b>1 -o fleet/b.csv",
        "check - --rule a>1=>b>1 -o log.csv",
        "lagged ~/log.csv -o log.csv",
        "lagged log.csv -o ~/log.csv",
        "lagged log.csv -o linked.csv",
        "fires fleet/b.csv --events log.csv --rule a>1=>b>1 -o log.csv",
        "lagged fleet/b.csv --settings events.toml -o log.csv",
    ],
)
def test_output_never_replaces_input(run, line, tmp_path, monkeypatch):
    before = (tmp_path / "log.csv").read_bytes()
    (tmp_path / "fleet").mkdir()
    (tmp_path / "fleet" / "b.csv").write_bytes(before)
    (tmp_path / "linked.csv").hardlink_to(tmp_path / "log.csv")
    (tmp_path / "events.toml").write_text('events = "log.csv"')
    monkeypatch.setenv("HOME", str(tmp_path))
    with (tmp_path / "log.csv").open() as piped:
        monkeypatch.setattr(sys, "stdin", piped)
        code, _, notes = run(line)
    assert (code, "the data itself" in notes) == (2, True)
    assert {path.read_bytes() for path in tmp_path.glob("**/*.csv")} - {b"time,a,b\n"} == {before}


@pytest.mark.parametrize("command", ["check", "explain"])
def test_a_rule_file_written_over_keeps_the_users_keys(run, command, tmp_path):
    own = {"name": "gale", "note": "ask the night shift", "units": "m3", "link": "wiki/7"}
    rule = {
        "when": [{"column": "wind_volume", "gt": 3400}],
        "then": [{"column": "wind_pressure", "gt": 340}],
        "period": ["1999-01-01T00:00:00", "1999-01-02T00:00:00"],
    }
    file = {"format": "whenthen-rules", "version": 1, "site": [7], "rules": [rule | own]}
    (tmp_path / "r.json").write_text(json.dumps(file))
    assert run(f"{command} log.csv --rules r.json -o r.json")[0] == 0
    written = json.loads((tmp_path / "r.json").read_text())
    assert written["site"] == [7]
    assert written["rules"][0].items() > own.items()
    assert written["rules"][0]["counts"]["pairs"] == 300


@pytest.mark.skipif(sys.platform != "linux", reason="needs a device that is always full")
def test_a_failed_write_of_parquet_is_an_error_of_the_disk():
    with pytest.raises(OSError, match="space"), open("/dev/full", "wb", 0) as full:  # noqa: PTH123
        storage.write_parquet(pl.DataFrame({"a": range(10**5)}), full)


def test_no_rules_is_success_and_says_why(run):
    code, _, notes = run("lagged log.csv --min-support 0.9")
    assert code == 0
    assert "No rule reached --min-support 0.9" in notes


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("lagged log.csv --target wind_volum", "Did you mean 'wind_volume'?"),
        ("segments log.csv --target fixed", "constant"),
        ("lagged log.csv --min-support 5", "0.05"),
        ("lagged log.csv --min-support 5%", "write 5% as 0.05"),
        ("segments log.csv --min-confidence 70", "not a percentage"),
        ("lagged log.csv --lag 300", "longer than the data"),
        ("segments log.csv --lag 1y", "shorter --lag"),
        ("lagged empty.csv", "rows"),
        ("lagged absent.csv", "absent.csv"),
        ("lagged log.csv -o rules.xyz", ".json"),
        ("lagged log.csv -o absent/rules.json", "folder"),
        ("lagged log.csv -o log.csv", "the data itself"),
        ("check log.csv", "--rules"),
        ("check log.csv --rules log.csv", "not a usable JSON rule file"),
        ("explain log.csv --rule a>1=>", "character"),
    ],
)
def test_bad_input_exits_2_with_one_message(run, line, message):
    code, out, notes = run(line)
    assert (code, out, notes.count("Error")) == (2, "", 1)
    assert message in notes


@pytest.mark.parametrize("words", [["--help"], ["lagged", "--help"]], ids=str)
def test_help_loads_nothing_heavy(words):
    command = [sys.executable, "-X", "importtime", *COMMAND[1:], *words]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"numba", "polars", "altair", "numpy"}


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
@pytest.mark.parametrize(
    "endless",
    [
        "lagged --lag 0 --min-support 0 --min-confidence 1 --max-then 1 --max-when 5 "
        "--max-patterns 1000000000000000",
        "segments --evaluations 10000000 --lag 0..999",
    ],
    ids=["lagged", "segments"],
)
def test_ctrl_c_ends_a_run_and_writes_nothing(endless, tmp_path):
    datasets.unrelated("heavy tails", 60_000, 40).data.write_parquet(tmp_path / "log.parquet")
    # It says so once its worker threads are in the search.
    script = (
        "import signal, sys, threading, time\n"
        "from whenthen.cli import main\n"
        "def watch():\n"
        "    searching = ('run', '_swarm')\n"
        "    while not any(\n"
        "        frame.f_code.co_name in searching and 'miners' in frame.f_code.co_filename\n"
        "        for top in sys._current_frames().values() for frame, _ in walk_stack(top)\n"
        "    ):\n"
        "        time.sleep(0.05)\n"
        "    print('searching', flush=True)\n"
        "from traceback import walk_stack\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "threading.Thread(target=watch, daemon=True).start()\n"
        "main()"
    )
    words = [*endless.split(), "log.parquet", "--threads", "2", "-o", "rules.json"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", script, *words], cwd=tmp_path, **pipes) as process:
        try:
            assert process.stdout.readline() == "searching\n"
            process.send_signal(signal.SIGINT)
            notes = process.communicate(timeout=60)[1]
        finally:
            process.kill()
    assert process.returncode == 130
    assert "Traceback" not in notes
    assert not (tmp_path / "rules.json").exists()
