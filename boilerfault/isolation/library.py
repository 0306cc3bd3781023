"""What an episode looks like: a known kind of fault, a confirmed past episode, or nothing known."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from math import hypot
from typing import Literal

import numpy as np
import pandas as pd

from boilerfault.errors import first_few
from boilerfault.isolation.signatures import Direction, Signature, load_signatures

__all__ = ["Case", "Match", "load_signatures", "match"]

FITS = 0.5  # the least score of a match
_MOVING = (1.0, 3.0)  # sigmas at which a tag that is not blamed starts to count, and counts in full


@dataclass(frozen=True)
class Case:
    """A past episode whose cause a user confirmed."""

    case_id: int | str
    unit: str
    kind: str
    verdict: pd.DataFrame
    roles: Mapping[str, str]


@dataclass(frozen=True)
class Match:
    kind: str
    score: float  # from 0 to 1; a measure of fit, not a probability
    source: Literal["signature", "case"]
    evidence: str
    inspect: str
    case_id: int | str | None = None


@dataclass(frozen=True)
class _Symptom:
    tag: str
    label: str
    role: str | None
    way: str  # up, down or unsteady
    stuck: bool
    strength: float  # from 0 to 1: how surely it moved
    weight: float  # its share of what needs explaining; 0 unless the verdict blames it

    def shows(self, role: str, direction: Direction) -> bool:
        return self.role == role and direction in (self.way, "moves")

    @property
    def manner(self) -> tuple[str, str]:
        """What makes it the same symptom on another unit."""
        return self.role or self.tag, "stuck" if self.stuck else self.way

    def __str__(self) -> str:
        return f"{self.label} {self.manner[1]}"


def match(
    verdict: pd.DataFrame,
    roles: Mapping[str, str],
    signatures: Sequence[Signature],
    cases: Iterable[Case] = (),
    labels: Mapping[str, str] = {},
) -> list[Match]:
    """The kinds and cases that fit a verdict of `Monitor.isolate`, best first. Empty means unknown.

    The evidence calls tags by their `labels`, where they have one.
    """
    symptoms = _symptoms(verdict, roles, labels)
    if not symptoms:
        return []
    measured = Counter(roles[tag] for tag in verdict.index[verdict.sigmas.notna()] if tag in roles)
    by_kind: dict[str, Match] = {}
    for found in sorted((_fit(each, symptoms, measured) for each in signatures), key=lambda m: -m.score):
        by_kind.setdefault(found.kind, found)
    likenesses = (_likeness(case, symptoms, by_kind.get(case.kind)) for case in cases)
    fitting = [found for found in (*likenesses, *by_kind.values()) if found.score >= FITS]
    return sorted(fitting, key=lambda found: -found.score)


def _symptoms(verdict: pd.DataFrame, roles: Mapping[str, str], labels: Mapping[str, str]) -> list[_Symptom]:
    """The tags that moved, most important first; none if no tag is blamed."""
    faulty = verdict.faulty.astype(bool)
    if not faulty.any():
        return []
    sigmas = verdict.sigmas.astype(float).fillna(0)
    stuck, noisy = (faulty & (verdict.pattern == pattern) for pattern in ("stuck", "noise"))
    strength = np.where(faulty, 1, np.interp(sigmas.abs(), _MOVING, [0, 1]))
    size = np.where(stuck | noisy, np.maximum(sigmas.abs(), _MOVING[1]), np.maximum(sigmas.abs(), 1))
    weight = np.where(faulty, size * verdict.importance.astype(float).fillna(0).clip(lower=1), 0)
    ways = np.select([noisy, sigmas > 0], ["unsteady", "up"], "down")
    columns = (verdict.index, ways.tolist(), stuck, strength.tolist(), (weight / weight.sum()).tolist())
    symptoms = [
        _Symptom(tag, labels.get(tag, tag), roles.get(tag), *rest)
        for tag, *rest in zip(*columns, strict=True)
    ]
    return sorted(
        (each for each in symptoms if each.strength), key=lambda each: (-each.weight, -each.strength)
    )


def _fit(signature: Signature, symptoms: Sequence[_Symptom], measured: Mapping[str, int]) -> Match:
    """A signature fits if its key roles moved, none moved against it, and it explains the blamed tags."""
    blamed = [each for each in symptoms if each.weight]
    if signature.alone:
        first = blamed[0]
        # No process freezes one reading; any other lone departure could still be real.
        score = first.weight * (1 if first.stuck else 0.7)
        evidence = f"{first} on its own.{_listed('Not explained', blamed[1:])}"
        return Match(signature.kind, score, "signature", evidence, signature.inspect)

    def seen(role: str, direction: Direction) -> float:
        strengths = [each.strength for each in symptoms if each.shows(role, direction)]
        if role in signature.together:
            return (sum(strengths) / measured[role]) ** 2
        return max(strengths, default=0)

    key = {role: seen(role, direction) for role, direction in signature.key.items() if role in measured}
    support = sum(seen(role, direction) for role, direction in signature.also.items() if role in measured)
    expected = [*signature.key.items(), *signature.also.items()]
    agreeing = [each for each in symptoms if any(each.shows(*pair) for pair in expected)]
    contrary = [each for each in blamed if any(each.shows(*pair) for pair in signature.against.items())]
    # A key role that the unit does not measure refutes nothing, but leaves some doubt.
    unmeasured = len(signature.key) - len(key)
    score = (sum(key.values()) / (len(key) + 0.15 * unmeasured)) ** 2
    # Nor does a tag without a role, of which no signature can speak.
    explained = sum(each.weight for each in agreeing)
    score *= explained / (1 - 0.5 * sum(each.weight for each in blamed if each.role is None))
    score *= (0.85 + 0.15 * min(support / 2, 1)) * (0.4 if contrary else 1)
    evidence = (
        _listed("Fits", agreeing)
        + _listed("Not seen", [f"{_words(role)} {signature.key[role]}" for role in key if not key[role]])
        + _listed("Not measured", [_words(role) for role in signature.key if role not in key])
        + _listed("Not explained", [each for each in blamed if each not in agreeing])
    )
    return Match(signature.kind, min(score, 1), "signature", evidence.strip(), signature.inspect)


def _likeness(case: Case, symptoms: Sequence[_Symptom], of_its_kind: Match | None) -> Match:
    """The cosine between two episodes' symptoms, by role, or by name for a tag without one."""
    now, then = _profile(symptoms), _profile(_symptoms(case.verdict, case.roles, {}))
    shared = now.keys() & then.keys()
    cosine = sum(now[key] * then[key] for key in shared) / (hypot(*now.values()) * hypot(*then.values()) or 1)
    alike = [each for each in symptoms if each.manner in shared]
    evidence = _listed(f"As on {case.unit}", alike)
    evidence += _listed("New this time", [each for each in symptoms if each.weight and each not in alike])
    inspect = of_its_kind.inspect if of_its_kind else f"Look first where the cause was found on {case.unit}."
    return Match(case.kind, min(cosine, 1) ** 1.5, "case", evidence.strip(), inspect, case.case_id)


def _profile(symptoms: Sequence[_Symptom]) -> dict[tuple[str, str], float]:
    # Symptoms come heaviest first, so in reverse the heaviest tag of a role is the one that stays.
    return {each.manner: each.weight**0.5 for each in reversed(symptoms) if each.weight}


def _words(role: str) -> str:
    return role.replace("_", " ")


def _listed(heading: str, items: Sequence[object]) -> str:
    return f" {heading}: {first_few(items, 5, '; ')}." if items else ""
