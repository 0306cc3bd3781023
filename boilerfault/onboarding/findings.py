"""What a check reports."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from sqlalchemy.exc import DBAPIError

from boilerfault.database.connect import reason
from boilerfault.errors import InputError, first_few

MOST_LISTED = 8


class Finding(NamedTuple):
    level: Literal["ok", "note", "warn", "FAIL"]
    text: str


def failing_on_mistakes(findings: Iterator[Finding]) -> Iterator[Finding]:
    try:
        yield from findings
    except InputError as error:
        yield Finding("FAIL", str(error))
    except DBAPIError as error:
        yield Finding("FAIL", f"The database refused: {reason(error)}")


def listed(names: Sequence[str]) -> str:
    return first_few([repr(name) for name in names], MOST_LISTED)
