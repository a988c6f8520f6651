"""A rule, its counts, and the measures that derive from them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from whenthen.arrays import Flags, Floats
from whenthen.errors import WhenThenError
from whenthen.rules import display, measures
from whenthen.rules.condition import Condition
from whenthen.rules.details import Detailed
from whenthen.rules.durations import DAY, WEEKDAYS, format_steps
from whenthen.rules.timings import ONE_STEP, StartsWithin

Moment = datetime | int
"""A time, or a row number from 1 where the data has no time column."""


def parse_moment(text: str | int) -> Moment:
    """Read an ISO time or a row number."""
    try:
        if str(text).isdecimal() and len(str(text)) <= 15:
            return int(text)
        return datetime.fromisoformat(str(text))
    except ValueError:
        raise WhenThenError(
            f"{text!r} is not a time such as 2024-09-08T20:16:21, nor a row number."
        ) from None


def format_moment(moment: Moment) -> str:
    """An ISO time or a row number."""
    return moment.isoformat() if isinstance(moment, datetime) else str(moment)


class Counts(NamedTuple):
    """The five integers behind every measure.

    `pairs` rows have a partner; `observed` of those have a value in every THEN column there. Of
    these, WHEN holds in `when`, THEN in `then`, and both in `both`.

    >>> Counts(pairs=7, observed=7, when=6, then=3, both=3).confidence
    0.5
    """

    pairs: int
    observed: int
    when: int
    then: int
    both: int

    @property
    def support(self) -> float | None:
        """both / pairs: how much of the log the rule speaks for."""
        return measures.value("support", self._asdict())

    @property
    def confidence(self) -> float | None:
        """both / when: how often THEN followed WHEN."""
        return measures.value("confidence", self._asdict())

    @property
    def base_rate(self) -> float | None:
        """then / observed: how often THEN holds anyway."""
        return measures.value("base_rate", self._asdict())

    @property
    def lift(self) -> float | None:
        """confidence / base rate: above 1, WHEN makes THEN likelier."""
        return measures.value("lift", self._asdict())


class Recurring(NamedTuple):
    """A period that returns every day or week, in seconds since midnight or since Monday began.

    Both ends are included. If `start` is after `end`, it runs across the cycle's end.
    """

    every: Literal["day", "week"]
    start: int
    end: int

    def covers(self, seconds: Floats) -> Flags:
        """Which of some times, in seconds since the cycle began, lie in the period."""
        after, before = seconds >= self.start, seconds <= self.end
        return after & before if self.start <= self.end else after | before

    def clock(self, seconds: int) -> str:
        """One end as text: `06:00`, or `Monday 06:00`."""
        day, rest = divmod(seconds, DAY)
        time = f"{rest // 3600:02}:{rest // 60 % 60:02}" + (f":{rest % 60:02}" if rest % 60 else "")
        return f"{WEEKDAYS[day]} {time}" if self.every == "week" else time

    def __str__(self) -> str:
        return f"every {self.every} {self.clock(self.start)} to {self.clock(self.end)}"


@dataclass(frozen=True)
class Rule(Detailed):
    """WHEN conditions hold at time t, THEN conditions hold `lag` steps later.

    With `earliest`, THEN may hold on any row from that many steps later to `lag`. Two rules are
    equal if they say the same, whatever they were counted on. What a command added (`verdict`,
    `episodes`, `stability`, ...) is in `details`, and reads as an attribute.

    >>> print(Rule((Condition("light", le=7),), (Condition("heat", eq="on"),), 6, step_seconds=300))
    light <= 7 => heat = on after 30min
    """

    when: tuple[Condition, ...]
    then: tuple[Condition, ...]
    lag: int = 0
    period: tuple[Moment, Moment] | None = None
    recurring: Recurring | None = None
    since: Moment | None = None
    step_seconds: float | None = field(default=None, compare=False)
    counts: Counts | None = field(default=None, compare=False)
    details: Mapping[str, Any] = field(default_factory=dict, compare=False, repr=False)
    earliest: int | None = None

    if not TYPE_CHECKING:  # So that a misspelled attribute is an error to a type checker.

        def __getattr__(self, name):
            """A key of the user's own."""
            try:
                return self.__dict__["details"][name]
            except KeyError:
                raise AttributeError(f"This rule has no {name!r}.") from None

    @property
    def support(self) -> float | None:
        """both / pairs."""
        return self.counts and self.counts.support

    @property
    def confidence(self) -> float | None:
        """both / when."""
        return self.counts and self.counts.confidence

    @property
    def base_rate(self) -> float | None:
        """then / observed."""
        return self.counts and self.counts.base_rate

    @property
    def lift(self) -> float | None:
        """confidence / base rate."""
        return self.counts and self.counts.lift

    @property
    def warns(self) -> bool:
        """Whether THEN is the start of something that has not begun when the rule fires."""
        if self.earliest is not None:
            return any(condition.is_onset for condition in self.then)
        timing = self.then[0].timing
        if len(self.then) > 1 or not isinstance(timing, StartsWithin):
            return False
        comparable = timing.span.in_steps or self.step_seconds is not None
        return comparable and timing.span.steps(self.step_seconds) == self.lag > 0

    @property
    def delays(self) -> tuple[str, ...]:
        """The lag in words; for a range, its nearer and its farther end."""
        ends = (self.lag,) if self.earliest is None else (self.earliest, self.lag)
        texts = [format_steps(end, self.step_seconds) if end else "0" for end in ends]
        if self.earliest is None and self.warns:
            # Until a rule has been counted, its step need not be any log's.
            texts.insert(0, format_steps(1, self.step_seconds) if self.counts else str(ONE_STEP))
        return tuple(texts)

    @property
    def delay(self) -> str:
        """The lag or range as rule text writes it."""
        return "..".join(self.delays)

    @property
    def scope(self) -> str:
        """When the rule holds, in words; empty if throughout."""
        parts = [
            self.period and "during {} to {}".format(*map(format_moment, self.period)),
            self.recurring and str(self.recurring),
            self.since is not None and f"since {format_moment(self.since)}",
        ]
        return " ".join(str(part) for part in parts if part)

    def __str__(self) -> str:
        when, then = (" and ".join(map(str, side)) for side in (self.when, self.then))
        if self.earliest is None and self.warns:
            then = f"{self.then[0].before_onset} starts"
        # Left unsaid, the lag of `starts within` would be read back as its span.
        said = self.lag or self.earliest is not None or any(c.is_onset for c in self.then)
        after = f"after {self.delay}" if said else ""
        return " ".join(filter(None, [when, "=>", then, after, self.scope]))

    @property
    def figures(self) -> str:
        """The measures and the verdict, in a line."""
        parts = [
            f"{name.replace('_', ' ')} {value:.3g}"
            for name in measures.FORMULAS
            if (value := getattr(self, name)) is not None
        ]
        if self.verdict:
            parts.append(f"{self.verdict}: {self.reason}")
        return ", ".join(parts)

    def _repr_html_(self) -> str | None:
        return display.html(self)
