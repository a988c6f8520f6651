"""The commands."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

import whenthen
from whenthen.cli import streams
from whenthen.cli.flags import (
    AsJson,
    Files,
    Output,
    RuleFile,
    RuleTexts,
    chosen_rules,
    given,
    with_flags,
)
from whenthen.cli.results import Destination
from whenthen.cli.watch import watch
from whenthen.options.alarm import WarnOptions
from whenthen.options.jobs import CheckOptions
from whenthen.options.mine import MineOptions
from whenthen.options.papers import ExplainOptions, LaggedOptions, SegmentOptions
from whenthen.options.reading import ReadOptions
from whenthen.options.report import ReportOptions

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)


def _version(wanted: bool) -> None:
    if wanted:
        streams.write([f"whenthen {whenthen.__version__}\n"])
        raise typer.Exit


@app.callback()
def begin(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, help="Print the version.")
    ] = False,
) -> None:
    """Find rules in time series: WHEN these readings, THEN that one, so much later."""
    streams.listen()


def _data(files: list[str]) -> str | list[str]:
    return files[0] if len(files) == 1 else files


def _miner(name: str, call: str, kind: type[ReadOptions], summary: str) -> None:
    def command(files: Files, json: AsJson = False, output: Output = None, **options: Any) -> None:
        destination = Destination(json, output or [], files, given(options))
        destination.run(getattr(whenthen, call), _data(files))

    app.command(name, help=summary)(with_flags(kind)(command))


def _judge(name: str, kind: type[ReadOptions], summary: str) -> None:
    def command(
        files: Files,
        rules: RuleFile = None,
        rule: RuleTexts = None,
        json: AsJson = False,
        output: Output = None,
        **options: Any,
    ) -> None:
        call: Callable[..., Any] = getattr(whenthen, name)
        destination = Destination(json, output or [], files, given(options))
        destination.run(call, _data(files), chosen_rules(rules, rule))

    app.command(name, help=summary)(with_flags(kind)(command))


_miner("mine", "mine", MineOptions, "A short list of rules, each tested against chance.")
_miner("warn", "warn", WarnOptions, "An alarm for an event, with a tested scorecard.")
_miner(
    "lagged", "mine_lagged", LaggedOptions, "Every frequent or recent rule at a lag (TSARM-UDP)."
)
_miner(
    "segments", "mine_segments", SegmentOptions, "Rules with learned ranges and periods (NiaARMTS)."
)
_judge("explain", ExplainOptions, "Which conditions matter, and how steady each rule is.")
_judge("check", CheckOptions, "Count and test rules on any data.")
app.command()(watch)


@app.command()
@with_flags(CheckOptions)
def fires(
    files: Files,
    rules: RuleFile = None,
    rule: RuleTexts = None,
    json: AsJson = False,
    output: Output = None,
    **options: Any,
) -> None:
    """For each row of the data, whether each rule's WHEN holds."""
    destination = Destination(
        json, output or [], files, given(options), endings=(".csv", ".parquet")
    )
    destination.write_rows(
        whenthen.fires(chosen_rules(rules, rule), _data(files), **given(options))
    )


@app.command()
@with_flags(ReadOptions)
def inspect(files: Files, json: AsJson = False, **options: Any) -> None:
    """Show how a file is understood."""
    import msgspec

    from whenthen.show import terminal
    from whenthen.table.summary import describe

    table = whenthen.read(_data(files), **given(options))
    streams.write(
        [msgspec.json.encode(describe(table)) + b"\n"] if json else terminal.inspection(table)
    )


@app.command()
@with_flags(ReportOptions)
def report(
    files: Files,
    rules: RuleFile = None,
    rule: RuleTexts = None,
    output: Output = None,
    **options: Any,
) -> None:
    """Write a page on which rules can be explored offline."""
    paths = output or [Path("report.html")]
    for path in Destination(False, paths, files, given(options), endings=(".html", ".htm")).paths:
        whenthen.report(chosen_rules(rules, rule), _data(files), str(path), **given(options))
        streams.note(f"Wrote {path}.")


@app.command()
def demo(json: AsJson = False, output: Output = None) -> None:
    """Mine a simulated greenhouse, in which rules are planted."""
    destination = Destination(json, output or [], [], {})
    data, planted = whenthen.datasets.greenhouse()
    streams.note(
        "A simulated greenhouse. Planted in it:" + "".join(f"\n  {rule}" for rule in planted)
    )
    destination.run(whenthen.mine, data)
