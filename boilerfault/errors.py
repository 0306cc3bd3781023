"""Errors that a user can mend."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches


class InputError(ValueError):
    """A mistake in the input or the set-up. The message names the cause and the fix."""


def nearest(name: str, known: Iterable[str]) -> str:
    """A sentence to append to a message about a mistyped `name`; empty if nothing is near it."""
    by_folded = {candidate.casefold(): candidate for candidate in known}
    matches = get_close_matches(name.casefold(), by_folded, n=1)
    return f" Did you mean {by_folded[matches[0]]!r}?" if matches else ""


def first_few(items: Sequence[object], most: int, separator: str = ", ") -> str:
    """For a message: the first `most` items, and how many more there are."""
    more = f" and {len(items) - most} more" if len(items) > most else ""
    return separator.join(map(str, items[:most])) + more
