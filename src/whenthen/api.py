"""The public calls. Each takes the options of its command as keywords."""

import inspect
import os
from collections.abc import Callable
from dataclasses import fields, replace
from typing import Any, TypeVar

from whenthen.data.load import Data, load
from whenthen.data.preparation import given_options
from whenthen.data.prepared import prepared
from whenthen.data.summary import headline
from whenthen.data.table import Table
from whenthen.errors import WhenThenError
from whenthen.fleet.guard import one_unit, unit_column
from whenthen.fleet.units import is_folder
from whenthen.options import (
    CheckOptions,
    ExplainOptions,
    LaggedOptions,
    MineOptions,
    MinerOptions,
    ReadOptions,
    SegmentOptions,
)
from whenthen.rules.ruleset import Rules, RuleSet, gather
from whenthen.tasks import Runner, running, tell

Call = TypeVar("Call", bound=Callable[..., Any])
Options = TypeVar("Options", bound=MinerOptions)


def _taking(kind: type[ReadOptions]) -> Callable[[Call], Call]:
    """Spell out a call's `**options` in its signature and its help."""

    def describe(call: Call) -> Call:
        own = inspect.signature(call)
        keywords = [
            inspect.Parameter(f.name, inspect.Parameter.KEYWORD_ONLY, default=f.default)
            for f in fields(kind)
        ]
        parameters = [*list(own.parameters.values())[:-1], *keywords]
        call.__signature__ = own.replace(parameters=parameters)  # type: ignore[attr-defined]
        listed = "".join(f"\n{f.name}: {f.metadata['help']}" for f in fields(kind))
        call.__doc__ = f"{inspect.getdoc(call)}\n\nOptions:{listed}"
        return call

    return describe


@_taking(ReadOptions)
def read(data: Data, **options: Any) -> Table:
    """Read a file or frame as every other call does, to see how it was understood.

    The table has `frame`, `axis`, `notes` and `ignored`, and can be passed on as `data`.
    """
    return load(data, ReadOptions.build(options))


@_taking(MineOptions)
def mine(data: Data, **options: Any) -> RuleSet:
    """A short list of distinct rules, each with a `verdict` and its `reason`.

    A rule is confirmed if, on rows kept from the search, it beats what the target's own past and
    cycles predict. The risk that any rule of a run is falsely confirmed is 5%.
    """
    from whenthen.discovery import miner

    return _mined(miner.mine, data, MineOptions.build(options))


@_taking(LaggedOptions)
def mine_lagged(data: Data, **options: Any) -> RuleSet:
    """Every rule between states that is frequent or up to date, confident, and has lift above 1.

    >>> from whenthen import datasets
    >>> rules = mine_lagged(datasets.furnace().data, lag="3h", target="permeability_index")
    >>> rules[0].lag
    6
    """
    from whenthen.search.lagged import miner

    return _mined(miner.mine, data, LaggedOptions.build(options))


@_taking(SegmentOptions)
def mine_segments(data: Data, **options: Any) -> RuleSet:
    """Rules whose period, columns and ranges a swarm searches together, with no binning.

    >>> from whenthen import datasets
    >>> mine_segments(datasets.planted_segment(2000).data)[0].lift > 2
    True
    """
    from whenthen.search.segments import miner

    return _mined(miner.mine, data, SegmentOptions.build(options))


@_taking(CheckOptions)
def check(rules: Rules, data: Data, **options: Any) -> RuleSet:
    """The same rules in the same order, recounted on any data, with `earlier` and `episodes`.

    >>> from whenthen import datasets
    >>> check("Items has d => Items has c after 3", datasets.basket_example())[0].counts
    Counts(pairs=7, observed=7, when=6, then=3, both=3)
    """
    from whenthen.judge import recount

    chosen, given = CheckOptions.build(options), gather(rules)
    if chosen.by is None:
        data, by = unit_column(given, data, chosen)
        chosen = replace(chosen, by=by)
    with running(chosen.threads, chosen.scheduler) as runner:
        if chosen.by or is_folder(data):
            from whenthen.fleet import recount as fleet

            return fleet.check(given, data, replace(chosen, scheduler=None), runner)
        return recount.check(*_together(given, data, chosen), runner)


@_taking(ExplainOptions)
def explain(rules: Rules, data: Data, **options: Any) -> RuleSet:
    """The rules recounted, each with its `criticality`, `stability` and `profile`.

    >>> from whenthen import datasets
    >>> rule = explain("light <= 7 => temp <= 28.4", datasets.aloe_segment())[0]
    >>> rule.criticality[0]["coverage"]
    0.7
    """
    from whenthen.judge import explain

    chosen = ExplainOptions.build(options)
    with running(chosen.threads) as runner:
        return explain.explain(*_together(rules, data, chosen), chosen, runner)


@_taking(ExplainOptions)
def report(rules: Rules, data: Data, path: str | os.PathLike[str], **options: Any) -> None:
    """Write one self-contained page on which the rules can be explored offline."""
    from whenthen.show import page

    if isinstance(data, str | os.PathLike) and os.path.realpath(data) == os.path.realpath(path):
        raise WhenThenError(f"{path} is the data itself. Give the page another name.")
    chosen, given = ExplainOptions.build(options), gather(rules)
    data, by = unit_column(given, data, chosen)
    with running(chosen.threads) as runner:
        if by or is_folder(data):
            counted = check(given, data, by=by, threads=chosen.threads, **given_options(chosen))
            page.render(counted, None, path, chosen, runner)
        else:
            page.write(*_together(given, data, chosen), path, chosen, runner)


def _mined(
    miner: Callable[[Table, Options, Runner], RuleSet], data: Data, options: Options
) -> RuleSet:
    with running(options.threads, options.scheduler) as runner:
        options = replace(options, scheduler=None)  # Options travel with tasks; a client cannot.
        if options.by or is_folder(data):
            from whenthen.fleet import miner as fleet

            return fleet.mine(miner, data, options, runner)
        return miner(_told(load(data, options)), options, runner)


def _together(rules: Rules, data: Data, options: ReadOptions) -> tuple[RuleSet, Table]:
    """The rules, and the data prepared as theirs was."""
    loose = gather(rules)
    given, table = prepared(loose, one_unit(loose, data, options), options)
    return given, _told(table)


def _told(table: Table) -> Table:
    tell(lambda: " ".join([f"{headline(table)}.", *table.notes]))
    return table
