"""One condition in plain words. Signals and timings bring their own; the verb is chosen here."""

from decimal import Decimal
from typing import NamedTuple

from whenthen.rules.condition import ANYTHING, Condition, Value, Variable, format_number, printable
from whenthen.rules.signals import Change, PercentChange, Signal
from whenthen.rules.timings import AsOf, For, Starts, StartsWithin, WithinLast


class Verb(NamedTuple):
    """A verb in three tenses."""

    present: str
    past: str
    perfect: str


_BE = Verb("is", "was", "has been")
_INCLUDE = Verb("includes", "included", "has included")
_OCCUR = Verb("occurs", "occurred", "has occurred")
_TURN = Verb("turns", "turned", "has turned")
_BECOME = Verb("becomes", "became", "has become")
_GO = Verb("goes", "went", "has gone")
_FALL = Verb("falls", "fell", "has fallen")
_GAIN = Verb("comes to include", "came to include", "has come to include")
_CROSSINGS = {
    "at least": (Verb("reaches", "reached", "has reached"), "{}"),
    "above": (_GO, "above {}"),
    "at most": (_FALL, "to {}"),
    "below": (_FALL, "below {}"),
}
_TENSES: dict[type, str] = {
    For: "perfect",
    StartsWithin: "perfect",
    WithinLast: "past",
    AsOf: "past",
}
_SWITCHES = {"on": "on", "off": "off", "true": "on", "false": "off"}


def subject(variable: Variable) -> str:
    """What a condition reads."""
    if variable.signal is None:
        return printable(variable.column)
    return variable.signal.words(variable.column)


def clause(condition: Condition) -> str:
    """A condition, with its bounds exactly as stored.

    >>> clause(Condition("wind", ge=3400, lt=3500))
    'wind is at least 3400 but below 3500'
    """
    if movement := _movement(condition):
        return movement
    nodes = list(condition.timing.chain()) if condition.timing else []
    starting = bool(nodes) and isinstance(nodes[0], Starts | StartsWithin)
    verb, rest = _onset(condition) if starting else _state(condition)
    tense, parts = "present", []
    for at, node in enumerate(nodes):
        tense = _TENSES.get(type(node), tense)
        if isinstance(node, StartsWithin):
            parts.append(f"{'(newly) ' * bool(at)}in the last {node.span}")
        elif isinstance(node, Starts):
            parts.append("(but not a step before)" * bool(at))
        else:
            parts.append(node.phrase.format(**vars(node)))
    return " ".join(filter(None, [subject(condition.variable), getattr(verb, tense), rest, *parts]))


def _movement(condition: Condition) -> str | None:
    """A change that can only be a rise, or only a fall, said as one; otherwise None.

    >>> _movement(Condition("heat", lt=-0.25, signal="change over 5min"))
    'heat has fallen by more than 0.25 in 5min'
    """
    signal, (low, high) = condition.signal, condition.closed_bounds
    if not isinstance(signal, Change | PercentChange) or condition.timing or condition.state:
        return None
    if len(ends := _ends(condition)) != 1 or low <= 0 <= high:
        return None
    ((word, end),) = ends.items()
    size = f"{'at least' if word.startswith('at') else 'more than'} {end.lstrip('-')}"
    by = "" if end == "0" else f" by {size}{'%' * isinstance(signal, PercentChange)}"
    name = subject(Variable(condition.column, signal.of if isinstance(signal.of, Signal) else None))
    return f"{name} has {'risen' if low > 0 else 'fallen'}{by} in {signal.span}"


def _state(condition: Condition) -> tuple[Verb, str]:
    if condition.has is not None:
        # A list of bare times has one kind of event, named as its column is.
        if condition.has == condition.column:
            return _OCCUR, ""
        return _INCLUDE, "anything" if condition.has == ANYTHING else printable(condition.has)
    if condition.ne is not None:
        return _BE, f"other than {_value(condition.ne)}"
    ends = _ends(condition)
    if condition.eq is not None:
        test = _value(condition.eq)
    elif list(ends) == ["at least", "at most"]:
        test = "from {} to {}".format(*ends.values())
    else:
        test = " but ".join(f"{word} {end}" for word, end in ends.items())
    return _BE, test if condition.state is None else f"{printable(condition.state)} ({test})"


def _onset(condition: Condition) -> tuple[Verb, str]:
    verb, rest = _state(condition)
    if condition.has is not None:
        return _GAIN if rest else verb, rest
    if position := _SWITCHES.get((condition.state or rest).lower()):
        return _TURN, position
    if len(ends := _ends(condition)) == 1:
        ((word, end),) = ends.items()
        verb, form = _CROSSINGS[word]
        return verb, form.format(end)
    if isinstance(condition.eq, int | float):
        return _GO, f"to {rest}"
    return _BECOME, rest


def _value(value: Value) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return format_number(value) if isinstance(value, float) else printable(str(value))


def _number(value: float) -> str:
    """A bound exactly, and without an exponent unless it is extreme.

    >>> _number(3e-05), _number(1e-30)
    ('0.00003', '1e-30')
    """
    text = format_number(value)
    return f"{Decimal(text):f}" if "e-0" in text else text


def _ends(condition: Condition) -> dict[str, str]:
    ends = zip(_CROSSINGS, (condition.ge, condition.gt, condition.le, condition.lt), strict=True)
    return {word: _number(end) for word, end in ends if end is not None}
