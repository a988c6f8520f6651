"""What a column's name says about its part in the table."""

import re
from functools import lru_cache


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


TIME_WORDS = _words(
    "time times date dates datetime timestamp stamp ts t dt epoch unix unixtime posix elapsed utc "
    "when created updated logged recorded yyyymmdd "
    "datum zeit uhrzeit zeitstempel fecha hora heure temps tid dato tijd czas время дата"
)
DATE_WORDS = _words("date dates datetime datum dato fecha excel serial")
SENSOR_WORDS = _words(
    "entity sensor sensorid tag tagid tagname variable metric parameter param channel signal "
    "series field measurement name key topic item point messstelle"
)
OWNER_WORDS = _words(
    "id host device unit machine station site node symbol ticker asset engine turbine equipment"
)
VALUE_WORDS = _words(
    "value val state reading result measurement floatvalue wert messwert valeur valor"
)
EVENT_WORDS = _words(
    "event events alarm alarms alert alerts error errors fault faults failure failures warning "
    "warnings trip incident message msg code activity action ereignis meldung störung fehler "
    "événement évènement evento alarme alarma"
)
"""Words for what happened."""
DETAIL_WORDS = _words("duration downtime severity priority count id no nr number cost")
"""Words for a number that describes an event, and is no sensor's reading."""
STATE_WORDS = VALUE_WORDS | _words("status mode phase stage zustand")
"""Words for what lasts until it changes."""
SUMMARY_WORDS = _words(
    "total totals subtotal sum average avg mean median min minimum max maximum count std stdev "
    "summary rows records lines samples summe gesamt mittelwert anzahl somme moyenne totale totaal "
    "suma promedio summa итого"
)
"""Words for a figure that sums up others."""
_FILLERS = _words("local gmt of in at the serial excel log sample")
_UNIT_OF = {
    word: unit
    for unit, words in {
        "ns": "ns",
        "us": "us µs micros",
        "ms": "ms msec millis milliseconds",
        "s": "s sec secs seconds",
        "min": "min mins minutes",
        "h": "h hr hrs hours",
        "d": "d days",
    }.items()
    for word in words.split()
}
_ROLES = {
    "year": _words("year yr yy yyyy jahr año ano année annee år"),
    "month": _words("month mon mo mm mnth monat mes mês mois"),
    "day": _words("day dy dd da tag dia día jour dag"),
    "yearday": _words("doy yday yearday dayofyear jday julianday"),
    "hour": _words("hour hr hh h stunde hourending"),
    "clock": _words("hhmm hhmmss hrmn hrmin hourmin hourminute hm hms"),
    "minute": _words("minute min mi mn mm"),
    "second": _words("second sec ss"),
}


@lru_cache(maxsize=4096)
def words_of(name: str) -> tuple[str, ...]:
    """A name's words.

    >>> words_of("unixTime_ms (UTC)")
    ('unix', 'time', 'ms', 'utc')
    """
    return tuple(re.findall(r"[^\W\d_]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).lower()))


@lru_cache(maxsize=4096)
def names_time(name: str) -> bool:
    """Whether a name says "time" and nothing else.

    >>> names_time("Time (s)"), names_time("run time"), names_time("T2")
    (True, False, False)
    """
    words = set(words_of(name))
    if "t" in words and re.search("[0-9]", name):
        return False
    return bool(words & TIME_WORDS) and all(
        word in TIME_WORDS or word in _FILLERS or word in _UNIT_OF for word in words
    )


def mentions(name: str, words: frozenset[str]) -> bool:
    """Whether one of a name's words is among these."""
    return not words.isdisjoint(words_of(name))


def unit_in(name: str) -> str | None:
    """The unit of time that a name mentions."""
    return next((_UNIT_OF[word] for word in words_of(name) if word in _UNIT_OF), None)


def plays(name: str, role: str) -> bool:
    """Whether a name is that of a part of the time, such as "year" or "minute"."""
    return "".join(words_of(name)) in _ROLES[role]
