"""Watching: from the episodes so far and some new rows, to scores and the episodes after them.

No step looks at a later row, so it matters not how far the rows go.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from boilerfault.monitor import statistics, tuning
from boilerfault.monitor.blame import Reconstruction
from boilerfault.monitor.course import Course, review
from boilerfault.monitor.episodes import Answer, Blame, Episode, place, set_aside
from boilerfault.monitor.expected import VIEWS
from boilerfault.monitor.model import Model
from boilerfault.monitor.reading import Reading
from boilerfault.monitor.samples import Samples
from boilerfault.monitor.statistics import FLAT_LINE, NAMES, OFFSET

KEPT_SCORES = 72


@dataclass(frozen=True)
class Watched:
    """By new row. `scores` and `fired` are by tag too, and `statistics` as `measure` gives them."""

    score: np.ndarray
    alarm: np.ndarray
    unfamiliar: np.ndarray
    """The tag whose load or mode has not been learnt; -1 if none."""
    scores: np.ndarray
    fired: np.ndarray
    """The place in `statistics.ALL_NAMES` of the statistic that gave the score."""
    statistics: np.ndarray
    reading: Reading


def watch(
    model: Model, episodes: list[Episode], samples: Samples, first: int, answers: Sequence[Answer] = ()
) -> Watched:
    """Judge `samples` from row `first`, all of one day, and bring `episodes` up to date.

    The earlier rows only warm it up.
    """
    return _Watch(model.on(int(samples.times[first])), episodes, model.read(samples), first, answers).run()


class _Watch:
    def __init__(
        self, model: Model, episodes: list[Episode], reading: Reading, first: int, answers: Sequence[Answer]
    ) -> None:
        self.model, self.episodes, self.reading, self.first, self.answers = (
            model,
            episodes,
            reading,
            first,
            answers,
        )
        self.times, self.step = reading.times, model.settings.step
        rows, tags = len(self.times) - first, len(model.tags)
        measured = np.zeros((len(NAMES), len(model.windows), rows, len(VIEWS) * tags), np.float32)
        by_tag = np.zeros((rows, tags), np.float32), np.zeros((rows, tags), np.int8)
        self.out = Watched(
            np.zeros(rows), np.zeros(rows, bool), np.zeros(rows, int), *by_tag, measured, reading
        )
        self.paper_scores = model.paper_scores(reading.samples)

    def run(self) -> Watched:
        row, raised = self.first, -1
        self._release_learnt()
        while row < len(self.times):
            # Rows are taken as measured up to the next event, which changes what is set aside.
            self._measure(row)
            alarms = row + np.flatnonzero(self.raising.any(axis=1))
            alarm = int(alarms[alarms > raised].min(initial=len(self.times)))
            due = min([course.next_event for course in self.courses] + [len(self.times) - 1])
            if alarm <= due:
                self._record(row, alarm)
                self._raise(alarm, alarm - row)
                row = raised = alarm
            else:
                self._record(row, due + 1)
                self._follow_up(due, due - row)
                row = due + 1
        return self.out

    def _release_learnt(self) -> None:
        """End the blames that the model has taken as normal, and those of tags that it does not know."""
        for episode in self.episodes:
            for blame in (each for each in episode.blames if each.open):
                if (blame.tag, blame.at) in self.model.adopted:
                    episode.adopted_at = int(self.times[self.first])
                blame.learnt = (blame.tag, blame.at) in (*self.model.adopted, *self.model.accepted)
                blame.open = blame.tag in self.model.tags and not blame.learnt

    def _measure(self, row: int) -> None:
        """The scores from `row` on, if nothing further were to be blamed or released."""
        model, reading = self.model, self.reading
        self.aside, past = set_aside(self.times, model.tags, self.step, self.episodes)
        errors = reading.residuals(self.aside, past).errors
        self.measured = statistics.measure(errors, reading.ticks, model.windows, row)
        ratios = model.limits.ratios(self.measured)
        by_statistic = model.by_tag(ratios.max(axis=1))
        self.fired = by_statistic.argmax(axis=0)
        self.scores = by_statistic.max(axis=0) * ~(
            model.inputs.imposed | np.isnan(reading.z[row:]) | reading.idle[row:]
        )
        self.scale = np.ones(len(self.scores))
        if self.paper_scores is not None:
            # A paper's detector says when a row alarms, if the one before does too. Ours says on which tags.
            paper = np.nan_to_num(np.minimum(self.paper_scores, np.append(0, self.paper_scores[:-1])))[row:]
            self.scale = (paper + 1e-9) / (self.scores.max(axis=1) + 1e-9)
            self.scores = self.scores * self.scale[:, None]
        self.raising = self.scores > 1
        self.courses = [
            Course.of(model, reading, episode, blame, self.measured, ratios, self.scale)
            for episode in self.episodes
            for blame in episode.blames
            if blame.open
        ]
        for course in self.courses:
            tag = course.tag
            self.scores[:, tag], self.fired[:, tag], self.raising[:, tag] = course.shown, course.fired, False
        self.raising |= reading.newly_flat[row:]

    def _record(self, row: int, end: int) -> None:
        count, rows = end - row, slice(row - self.first, end - self.first)
        out, reading = self.out, self.reading
        unjudged = np.isnan(reading.z[row:end]) & (self.scores[:count] == 0)
        out.scores[rows], out.fired[rows] = (
            np.where(unjudged, np.nan, self.scores[:count]),
            self.fired[:count],
        )
        out.statistics[:, :, rows] = self.measured[:, :, :count]
        out.score[rows] = np.fmax.reduce(out.scores[rows], axis=1)
        out.alarm[rows] = out.score[rows] > 1
        out.unfamiliar[rows] = self.model.inputs.unfamiliar(
            np.where(self.aside[row:end], 0, reading.novelty[row:end])
        )
        for course in self.courses:
            course.note(self.times[row:end])
            if reading.flat[row:end, course.tag].any():
                course.blame.statistic = FLAT_LINE
        for episode in (each for each in self.episodes if each.open):
            own = np.max(
                [course.scores[:count] for course in self.courses if course.episode is episode], axis=0
            )
            out.alarm[rows] |= (own > tuning.CLEARS) & (not episode.excused)
            alarms = own[own > tuning.CLEARS].astype(float).round(3).tolist()
            episode.peak_score = max([episode.peak_score, *alarms])
            episode.scores = [*episode.scores, *alarms][-KEPT_SCORES:]
        if self.paper_scores is not None:
            out.score[rows] = self.paper_scores[row:end]
            out.alarm[rows] = out.score[rows] > 1

    def _raise(self, row: int, ahead: int) -> None:
        """Blame the tags that are behind the alarm in `row`, which lies `ahead` of the first measured row."""
        model, reading = self.model, self.reading
        held = {course.tag: course for course in self.courses}
        for tag in np.flatnonzero(reading.newly_flat[row]).tolist():
            if tag not in held:
                self._place(reading.flat_line(tag, row))
        if not (self.raising[ahead] & ~reading.newly_flat[row]).any():
            return

        free, limit = ~(np.isnan(reading.z[row]) | reading.idle[row]), 1 / self.scale[ahead]
        free[list(held)] = False
        question = Reconstruction(
            model, reading, *set_aside(self.times, model.tags, self.step, self.episodes), row, row + 1
        )
        blames, left = question.blame(limit, free, ~model.inputs.imposed)
        joined = [self._place(blame) for blame in blames]
        for course in self.courses:
            # An earlier suspect whose offset goes once these tags are set aside was only their witness.
            offset = course.scores[ahead] > tuning.CLEARS and course.fired[ahead] == OFFSET
            beside = (
                any(course.episode is episode for episode in joined) and course.episode.standing_at is None
            )
            if offset and beside and left[course.tag] < tuning.CLEARS * limit:
                course.episode.blames.remove(course.blame)

    def _place(self, blame: Blame) -> Episode:
        for known in self.model.excused:
            if blame.resembles(known):
                blame.peaks = known.peaks
                self.episodes.append(Episode(blame.at, [blame], reviewed_at=blame.at, excused=True))
                return self.episodes[-1]
        return place(self.episodes, blame, self.answers)

    def _follow_up(self, row: int, ahead: int) -> None:
        now = int(self.times[row])
        for course in self.courses:
            course.blame.open = row not in (course.released, course.grown)
            if row == course.grown:
                self._raise_again(course, now, float(max(course.offsets[:, ahead], key=abs)))
            elif row == course.released and course.fleeting:
                course.episode.blames.remove(course.blame)
        for episode in self.episodes:
            own = [course for course in self.courses if course.episode is episode and course.blame.open]
            if own and now >= episode.reviewed_at + tuning.DAY:
                review(episode, [(course.blame, float(course.offsets[-1, ahead])) for course in own], now)

    def _raise_again(self, course: Course, now: int, size: float) -> None:
        """A known deviation that has grown is news. It moves to a new episode, which has its own alert."""
        old = course.blame
        old.last_seen = max(now - self.step, old.at)
        blame = Blame(
            old.tag, NAMES[OFFSET], old.window, old.view, old.onset, now, now, size, peaks=old.peaks
        )
        recent = (each for each in self.episodes if each.open and each.raised_at >= now - tuning.TOGETHER)
        episode = next((each for each in recent if not each.excused), None)
        if episode is None:
            self.episodes.append(episode := Episode(now, [], reviewed_at=now))
        episode.blames.append(blame)
        episode.scores = episode.scores or [
            round(float(course.scores[self.times.searchsorted(now) - len(self.times)]), 3)
        ]
        episode.peak_score = max(episode.peak_score, *episode.scores)
