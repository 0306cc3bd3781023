"""One boiler's settings."""

from datetime import date, datetime, timedelta
from typing import Annotated, Literal, Self
from zoneinfo import ZoneInfo

import pandas as pd
from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    PlainValidator,
    model_validator,
)

from boilerfault.errors import InputError
from boilerfault.fleet.durations import DAY, parse_duration
from boilerfault.historian.exports.zones import find_zone
from boilerfault.signals.derived import check_expression


def _horizon(text: object) -> pd.Timedelta | Literal["auto"]:
    return "auto" if text == "auto" else _positive(parse_duration(text))


def _positive(duration: pd.Timedelta) -> pd.Timedelta:
    if duration <= pd.Timedelta(0):
        raise InputError("It must be longer than zero.")
    return duration


def _zone_name(text: str) -> str:
    """The zone by a name that browsers and databases know too."""
    zone = find_zone(text)
    if isinstance(zone, ZoneInfo):
        return zone.key
    hours, rest = divmod(zone.utcoffset(None) or timedelta(0), timedelta(hours=1))
    if rest or hours < -12:
        raise InputError(f'Give {text!r} by its name, like "Asia/Kolkata".')
    return f"Etc/GMT{-hours:+}" if hours else "UTC"  # these names have the sign reversed


def _arithmetic(text: str) -> str:
    check_expression(text)
    return text


Duration = Annotated[pd.Timedelta, PlainValidator(parse_duration)]
Period = Annotated[Duration, AfterValidator(_positive)]
Horizon = Annotated[pd.Timedelta | Literal["auto"], PlainValidator(_horizon)]
Weight = Annotated[float, Field(gt=0, le=1000)]


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, arbitrary_types_allowed=True)


class Exclusion(Settings):
    """A stretch that is never taken as normal. Times without an offset are in the unit's zone."""

    start: datetime | date = Field(alias="from")
    end: datetime | date = Field(alias="to")
    reason: str = ""

    def in_utc(self, timezone: str) -> tuple[pd.Timestamp, pd.Timestamp]:
        # People write 9999-12-31 for "until further notice".
        start, end = (
            pd.Timestamp(time if 1900 <= time.year <= 2200 else date(min(max(time.year, 1900), 2200), 1, 1))
            for time in (self.start, self.end)
        )
        if end == end.normalize() and end.tz is None:
            end += DAY  # "to 3 March" includes 3 March
        # Around a clock change, the wider reading is the safe one.
        if start.tz is None:
            start = start.tz_localize(timezone, ambiguous=True, nonexistent="shift_backward")
        if end.tz is None:
            end = end.tz_localize(timezone, ambiguous=False, nonexistent="shift_forward")
        return start.tz_convert("UTC"), end.tz_convert("UTC")


class Unit(Settings):
    """One boiler. docs/settings.md describes each key."""

    name: str = Field(min_length=1)
    design: str | None = None
    criticality: Weight = 1
    timezone: Annotated[str, AfterValidator(_zone_name)] = "UTC"

    tags: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    renamed: dict[str, str] = {}
    totalisers: tuple[str, ...] = ()
    derived: dict[str, Annotated[str, AfterValidator(_arithmetic)]] = {}
    roles: dict[str, str] = {}
    descriptions: dict[str, str] = {}
    units_of_measure: dict[str, str] = {}
    tag_criticality: dict[str, Weight] = {}

    step: Period = pd.Timedelta(minutes=5)
    hold: Duration = pd.Timedelta(hours=4)
    silence: Period | None = None
    lookback: Duration = DAY
    stale_after: Period = pd.Timedelta(hours=6)

    load_tag: str | None = None
    running_above: float | None = None
    settle: Duration = pd.Timedelta(hours=2)

    detector: Literal["default", "pca", "aakr"] = "default"
    episodes_per_month: Weight = 2
    inputs: tuple[str, ...] | None = None
    modes: tuple[str, ...] | None = None
    normal_window: Period = 365 * DAY
    refit_every: Period = DAY
    exclude: tuple[Exclusion, ...] = ()

    horizon: Horizon = "auto"
    horizons: dict[str, Horizon] = {}
    false_alerts_per_month: Weight = 1
    risk_history: Period = 730 * DAY

    @property
    def excluded(self) -> list[tuple[pd.Timestamp, pd.Timestamp]]:
        return [stretch.in_utc(self.timezone) for stretch in self.exclude]

    @property
    def shaping(self) -> list[object]:
        """The settings that change what a tag's values mean, as a model stores them."""
        return [self.step.total_seconds(), sorted(self.totalisers), self.derived, self.renamed]

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if (self.load_tag is None) != (self.running_above is None):
            raise InputError("`load_tag` and `running_above` go together. Give both or neither.")
        if self.load_tag in self.ignore:
            raise InputError("`load_tag` is also in `ignore`. Take it out of one.")
        if self.load_tag in self.renamed:
            raise InputError(f"`load_tag` is renamed. Give its new name, {self.renamed[self.load_tag]!r}.")
        if self.refit_every < pd.Timedelta(hours=1):
            raise InputError("`refit_every` must be an hour or more.")
        if self.step < pd.Timedelta(seconds=1) or self.step.microseconds:
            raise InputError("`step` must be a whole number of seconds.")
        if any(start >= end for start, end in self.excluded):
            raise InputError("In `exclude`, `from` must come before `to`.")
        return self
