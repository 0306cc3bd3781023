-- The views that BI tools read, in one text for SQLite and PostgreSQL. The comment above a view, and
-- the one that ends a column's line, become its description in the database and in the data dictionary.
-- julianday() and datetime() are SQLite's; boilerfault defines the same two in PostgreSQL.

-- One row for each unit and grid time. Where nothing could be judged, score and alarm are NULL, never zero.
CREATE VIEW bi_scores AS
SELECT
    s.unit,  -- The unit's name in fleet.toml.
    s.time,  -- The row's time. It uses samples up to this time only.
    s.state,  -- running, off, starting, stopping or no data.
    s.score,  -- How abnormal the unit is. 1 is the alarm limit.
    s.alarm,  -- Whether the row is in alarm.
    s.unfamiliar,  -- Whether the load or a mode is one that the monitor has not learnt.
    CAST(u.step_seconds AS DOUBLE PRECISION) / 3600 AS hours,  -- The row's length, to sum into time in alarm.
    s.model_id,  -- The monitor in force. See bi_models.
    s.tag,  -- The tag that gave the score.
    s.statistic,  -- Its statistic that did: offset, step, noise or flat line.
    s.unfamiliar_tag  -- The load or mode that is unfamiliar.
FROM scores s
JOIN units u ON u.unit = s.unit;

-- One row for each episode: tags that went wrong together. A unit can have several open.
CREATE VIEW bi_episodes AS
SELECT
    e.unit,  -- The unit's name in fleet.toml.
    e.episode_id,  -- Stays the same through reruns and late data.
    CASE
        WHEN e.withdrawn THEN 'withdrawn'
        WHEN e.ended_at IS NULL THEN 'open'
        ELSE 'ended'
    END AS status,  -- open, ended, or withdrawn if a rerun found no alarm after someone had written on it.
    e.onset_at,  -- When the first tag is estimated to have moved.
    e.started_at,  -- The first alarm.
    e.raised_at,  -- When its alert was due.
    e.last_alarm_at,  -- The latest alarm.
    e.ended_at,  -- NULL while it is open.
    round((julianday(e.last_alarm_at) - julianday(e.started_at)) * 86400 + u.step_seconds)
        / 3600 AS hours,  -- From the first alarm through the latest.
    e.peak_score,  -- The highest score. 1 is the alarm limit.
    e.recent_score,  -- The mean score of the latest alarms.
    e.growth,  -- recent_score over the score some hours earlier. Above 1, it is getting worse.
    e.verdict,  -- What the tags to blame are doing, in a sentence. NULL until it has been explained.
    e.rule,  -- The rules, one a line, by which a tree on the blamed tags sets the episode apart from normal.
    coalesce(m.kind, 'unknown') AS likely_cause,  -- The best match in the fault library, or unknown.
    m.score AS match_score,  -- How well that fits, from 0 to 1. It is not a probability.
    m.source AS match_source,  -- signature, or case for a confirmed past episode.
    m.evidence AS match_evidence,  -- What fits and what does not.
    m.case_id AS similar_episode_id,  -- The confirmed episode that it resembles.
    m.inspect,  -- What to inspect if the match is right.
    f.action AS label,  -- What users last said: confirmed, false alarm, planned work or accepted. NULL if nothing.
    f.cause,  -- The cause that they confirmed.
    f.entered_by AS labelled_by,  -- Who gave the label.
    f.entered_at AS labelled_at,  -- When they gave it.
    e.withdrawn OR coalesce(f.action IN ('false alarm', 'planned work', 'accepted') AND e.peak_score <= 2 * f.peak_score, false)
        AS dismissed,  -- Whether it needs no attention: withdrawn, or a false alarm, planned work or accepted, with a peak score that has not more than doubled since.
    e.standing_at,  -- When it had been steady for three days, and became a known deviation.
    e.adopted_at  -- When the monitor took it as the new normal, after 30 steady days unanswered.
FROM episodes e
JOIN units u ON u.unit = e.unit
LEFT JOIN episode_matches m ON m.episode_id = e.episode_id AND m.position = 1
LEFT JOIN feedback f ON f.episode_id = e.episode_id AND f.action NOT IN ('note', 'undo') AND NOT EXISTS (
    SELECT 1 FROM feedback later
    WHERE later.episode_id = f.episode_id AND later.feedback_id > f.feedback_id AND later.action <> 'note'
);

-- One row for each episode, method and tag.
CREATE VIEW bi_episode_tags AS
SELECT
    e.unit,  -- The unit's name in fleet.toml.
    t.episode_id,  -- See bi_episodes.
    e.started_at,  -- The episode's first alarm.
    t.method,  -- verdict is the product's answer. cart (Method 1), pca_t2, pca_q and aakr are the paper's.
    t.tag,  -- The tag's name in the historian.
    d.description,  -- What the tag measures.
    t.importance,  -- From 0 to 100 within the episode and method.
    t.faulty,  -- Whether the method blames the tag.
    t.size,  -- Actual minus expected at the latest alarms, in the tag's unit of measure. For the verdict only.
    d.unit_of_measure,  -- Such as t/h.
    t.sigmas,  -- The size in units of the tag's usual residual. For the verdict only.
    t.pattern,  -- shift, drift, noise or stuck. For the verdict only.
    t.first_moved,  -- When the tag is estimated to have left normal. For the verdict only.
    t.statistic,  -- What fired: offset, step, noise or flat line. For the verdict's blamed tags only.
    t.hours,  -- The window over which it did.
    t.band,  -- How far from expected the tag may stay without alarming, in its unit of measure. For the verdict only.
    t.predictors  -- The tags from which its expected value comes, the weightiest first. For the verdict only.
FROM episode_tags t
JOIN episodes e ON e.episode_id = t.episode_id
LEFT JOIN unit_tags d ON d.unit = e.unit AND d.tag = t.tag;

-- One row for each unit, time and tag: every grid row around episodes, and daily means elsewhere.
CREATE VIEW bi_tag_values AS
SELECT
    v.unit,  -- The unit's name in fleet.toml.
    v.time,  -- The grid time, or the start of the day (UTC) for a daily mean.
    v.tag,  -- The tag's name in the historian.
    d.description,  -- What the tag measures.
    v.actual,  -- What the tag read.
    v.expected,  -- What it should have read, given the load and the other tags. NULL unless running.
    d.unit_of_measure,  -- Such as t/h.
    v.resolution,  -- full or daily.
    v.low,  -- A reading that stays below this alarms. NULL for a daily mean.
    v.high  -- A reading that stays above this alarms. NULL for a daily mean.
FROM (
    SELECT unit, time, tag, actual, expected, low, high, CAST('full' AS TEXT) AS resolution FROM tag_values
    UNION ALL
    SELECT y.unit, y.day, y.tag, y.actual, y.expected, NULL, NULL, CAST('daily' AS TEXT) FROM tag_days y
    WHERE NOT EXISTS (SELECT 1 FROM tag_values f WHERE f.unit = y.unit AND f.time = y.day AND f.tag = y.tag)
) v
LEFT JOIN unit_tags d ON d.unit = v.unit AND d.tag = v.tag;

-- One row for each episode, time and tag: how the abnormality spread, by the paper's Method 2.
-- Importances under 1 are left out.
CREATE VIEW bi_propagation AS
SELECT
    p.unit,  -- The unit's name in fleet.toml.
    e.episode_id,  -- See bi_episodes.
    p.time,  -- The last time of the sliding window.
    p.tag,  -- The tag's name in the historian.
    d.description,  -- What the tag measures.
    p.importance  -- From 1 to 100 within the window.
FROM propagation p
JOIN episodes e ON e.unit = p.unit AND p.time >= e.shown_from AND p.time < e.shown_until
LEFT JOIN unit_tags d ON d.unit = p.unit AND d.tag = p.tag;

-- One row for each unit and time. There is a number only from a model that has proved its skill.
CREATE VIEW bi_risk AS
SELECT
    unit,  -- The unit's name in fleet.toml.
    time,  -- The row's time. It uses data up to this time only.
    risk,  -- 0 when no fault is within the horizon, rising to 1 at the fault. It is not a probability.
    alert,  -- Whether the risk is past the alert level.
    nullif(fault_kind, '') AS fault_kind,  -- The kind of fault forecast. NULL for any kind.
    hours_left_low,  -- During an alert, the least time likely to be left.
    hours_left_high,  -- During an alert, the most time likely to be left.
    drivers,  -- During an alert, the tags that drive it.
    model_id  -- See bi_models.
FROM risk_scores;

-- One row for each fault in the fault log.
CREATE VIEW bi_faults AS
SELECT
    unit,  -- The unit's name in fleet.toml.
    fault_id,  -- The id that `boilerfault fault remove` takes.
    time,  -- When the fault happened.
    kind,  -- Such as waterwall tube leak.
    note,  -- What was written with it.
    entered_by,  -- Who logged it.
    entered_at  -- When they logged it.
FROM faults
WHERE removed_at IS NULL;

-- One row for each unit, day and tag: the health of the instrument.
CREATE VIEW bi_tag_health AS
SELECT
    y.unit,  -- The unit's name in fleet.toml.
    y.day,  -- The start of the day (UTC).
    y.tag,  -- The tag's name in the historian.
    d.description,  -- What the tag measures.
    y.grade,  -- good, missing, stuck, out of range or spiking.
    y.reason  -- Why it has that grade.
FROM tag_days y
LEFT JOIN unit_tags d ON d.unit = y.unit AND d.tag = y.tag;

-- One row for each attempt to fit a model, used or not.
CREATE VIEW bi_models AS
SELECT
    unit,  -- The unit's name in fleet.toml.
    model_id,  -- The id that `boilerfault model pin` takes.
    kind,  -- monitor or risk.
    nullif(fault_kind, '') AS fault_kind,  -- The kind of fault that a risk model forecasts. NULL for any kind.
    valid_from,  -- It saw only data from before this time.
    status,  -- A monitor is accepted or not fitted; one of format 1 may be rejected. A risk model is published or withheld.
    reason,  -- Why, with the measured skill.
    advice,  -- What users should do, if anything.
    window_start,  -- The first row that it learned from.
    window_end,  -- The last row that it learned from.
    window_rows  -- How many rows it learned from.
FROM models;

-- One row for each run of a job on a unit and range. A rerun replaces its row.
CREATE VIEW bi_runs AS
SELECT
    unit,  -- The unit's name in fleet.toml.
    job,  -- Such as detect, isolate or refit.
    range_start,  -- The start of the data that it covered.
    range_end,  -- The end of that data, not included.
    status,  -- ok or failed.
    message,  -- What it did, or why it failed.
    finished_at,  -- When it finished, by the clock.
    seconds  -- How long it took.
FROM runs;

-- One row for each unit in fleet.toml. It compares with the clock when it is queried, so results show as
-- stale even if Airflow has stopped.
CREATE VIEW bi_fleet_status AS
WITH latest AS MATERIALIZED (
    SELECT
        u.*,
        (SELECT max(time) FROM scores WHERE unit = u.unit) AS scored_at,
        (SELECT max(time) FROM risk_scores WHERE unit = u.unit) AS risk_at,
        (
            SELECT episode_id FROM bi_episodes WHERE unit = u.unit AND ended_at IS NULL
            ORDER BY dismissed, standing_at IS NOT NULL, dismissed AND label <> 'planned work', started_at DESC, episode_id LIMIT 1
        ) AS episode_id,
        (
            SELECT model_id FROM models WHERE unit = u.unit AND kind = 'monitor'
            ORDER BY valid_from DESC LIMIT 1
        ) AS monitor_id,
        (
            SELECT model_id FROM models WHERE unit = u.unit AND kind = 'risk'
            ORDER BY valid_from DESC, status, fault_kind LIMIT 1
        ) AS risk_model_id,
        (
            SELECT 'The ' || f.job || ' job failed: ' || f.message FROM runs f
            WHERE f.unit = u.unit AND f.status = 'failed' AND f.finished_at > coalesce(
                (SELECT datetime(julianday(max(finished_at)) - 8) FROM runs WHERE unit = u.unit AND status = 'ok'),
                '1970-01-01'
            ) AND (
                SELECT ok.finished_at FROM runs ok
                WHERE ok.unit = f.unit AND ok.job = f.job AND ok.status = 'ok' AND ok.finished_at > f.finished_at
                ORDER BY ok.finished_at LIMIT 1
            ) IS NULL
            ORDER BY f.finished_at DESC LIMIT 1
        ) AS failure
    FROM units u
    WHERE u.in_fleet
),
judged AS (
    SELECT
        u.*,
        CASE
            WHEN s.state IS NULL THEN 'never scored'
            WHEN s.state = 'no data' THEN 'no data'
            WHEN NOT e.dismissed AND e.standing_at IS NULL THEN 'abnormal'
            WHEN s.state <> 'running' THEN s.state
            WHEN r.alert THEN 'at risk'
            WHEN s.model_id IS NULL THEN 'no model'
            WHEN s.score IS NULL THEN 'no data'
            WHEN NOT e.dismissed THEN 'known deviation'
            WHEN e.label = 'planned work' THEN 'planned work'
            WHEN s.unfamiliar THEN 'unfamiliar operation'
            ELSE 'healthy'
        END AS condition,
        s.score, s.unfamiliar_tag, e.verdict, e.likely_cause, m.reason AS monitor_reason, m.advice,
        r.risk, r.alert, r.fault_kind, r.hours_left_low, r.hours_left_high, r.drivers,
        k.status AS risk_status, k.reason AS risk_reason
    FROM latest u
    LEFT JOIN scores s ON s.unit = u.unit AND s.time = u.scored_at
    LEFT JOIN bi_episodes e ON e.episode_id = u.episode_id
    LEFT JOIN models m ON m.model_id = u.monitor_id
    LEFT JOIN models k ON k.model_id = u.risk_model_id
    LEFT JOIN risk_scores r ON r.unit = u.unit AND r.time = u.risk_at AND k.status = 'published'
        AND julianday(u.scored_at) - julianday(u.risk_at) <= 1
)
SELECT
    unit,  -- The unit's name in fleet.toml.
    CASE
        WHEN failure IS NOT NULL AND condition NOT IN ('abnormal', 'at risk') THEN 'run failed'
        WHEN condition IN ('never scored', 'no data') OR stale_at IS NULL THEN 'stale'
        WHEN CURRENT_TIMESTAMP > stale_at THEN 'stale'
        ELSE condition
    END AS status,  -- The condition, unless it cannot be trusted now: then stale or run failed.
    condition,  -- At the latest scored row: abnormal, at risk, known deviation, unfamiliar operation, planned work, healthy, off, starting, stopping, no model, no data or never scored.
    last_data_at,  -- The latest sample that the jobs have seen.
    stale_at,  -- When the status turns stale if no newer sample is scored.
    scored_at,  -- The latest scored row.
    score,  -- That row's score. 1 is the alarm limit.
    episode_id,  -- The open episode that most needs attention, if any: the newest that is neither dismissed nor standing.
    verdict,  -- Its sentence.
    likely_cause,  -- Its best match in the fault library, or unknown.
    risk,  -- The latest risk, from 0 to 1. NULL unless the latest risk model is published.
    alert AS risk_alert,  -- Whether that is past the alert level.
    nullif(fault_kind, '') AS risk_fault_kind,  -- The kind of fault forecast. NULL for any kind.
    hours_left_low,  -- During an alert, the least time likely to be left after scored_at.
    hours_left_high,  -- During an alert, the most time likely to be left after scored_at.
    drivers AS risk_drivers,  -- During an alert, the tags that drive it.
    coalesce(risk_status, 'not fitted') AS risk_status,  -- published, withheld or not fitted.
    risk_reason,  -- The risk model's measured skill, or why it is withheld and what would help.
    monitor_reason,  -- The outcome of the latest refit of the monitor.
    advice,  -- What that refit advises users to do, if anything.
    failure,  -- A job that failed in the unit's last 8 days of runs and has not succeeded since, with its message.
    criticality,  -- The unit's weight in the maintenance plan, from fleet.toml.
    design,  -- The unit's design, from fleet.toml.
    timezone,  -- The plant's time zone.
    unfamiliar_tag  -- The load or mode that is unfamiliar in the latest scored row.
FROM judged;

-- One row for each suggested action, ranked across the fleet. An open episode has 50 points, plus up to 25
-- for its size, 15 for its growth and 20 for the unit's risk. A standing one that is not confirmed has 20,
-- and one that ended in the unit's last 7 days and is unanswered has 10, each plus its size. All are
-- halved if they look like a sensor fault. A risk alert has
-- 50, plus up to 20 for the risk. A unit that could not be judged has 35, advice on a model 20, and an
-- instrument 10. Points are multiplied by the criticality of the unit and of the most critical tag blamed.
CREATE VIEW bi_maintenance_plan AS
WITH fleet AS MATERIALIZED (
    SELECT
        f.*,
        datetime(julianday(f.scored_at) - 7) AS week_ago,
        datetime(julianday(f.scored_at) - 1.5) AS graded_since
    FROM bi_fleet_status f
),
unanswered AS (
    SELECT
        e.*, f.risk, f.criticality,
        coalesce(e.cause, e.likely_cause) AS suspect,
        CASE WHEN e.status = 'open' THEN e.recent_score ELSE e.peak_score END AS level,
        (
            SELECT max(d.criticality) FROM episode_tags t
            JOIN unit_tags d ON d.unit = e.unit AND d.tag = t.tag
            WHERE t.episode_id = e.episode_id AND t.method = 'verdict' AND t.faulty
        ) AS tag_criticality,
        (
            SELECT ' A similar episode on ' || past.unit || ' was confirmed as ' || m.kind || '.'
            FROM episode_matches m
            JOIN episodes past ON past.episode_id = m.case_id
            WHERE m.episode_id = e.episode_id AND e.cause IS NULL
            ORDER BY m.position LIMIT 1
        ) AS last_time
    FROM fleet f
    JOIN bi_episodes e ON e.unit = f.unit
    WHERE NOT e.dismissed AND (e.ended_at IS NULL OR (e.cause IS NULL AND e.ended_at > f.week_ago))
),
ailing AS (
    SELECT
        y.unit, y.tag, y.day, y.grade, y.reason, f.criticality,
        row_number() OVER (PARTITION BY y.unit, y.tag ORDER BY y.day DESC) AS recency
    FROM fleet f
    JOIN tag_days y ON y.unit = f.unit AND y.day > f.graded_since
    WHERE y.grade <> 'good' AND f.condition <> 'no data'
        -- Implied by the join, but PostgreSQL reads every bad day of the year without it.
        AND y.day > (SELECT min(graded_since) FROM fleet)
),
actions AS (
    SELECT
        unit,
        'episode' AS kind,
        CASE
            WHEN adopted_at IS NOT NULL THEN 'Note a change that was adopted as normal'
            WHEN status = 'ended' THEN 'Review an episode that has ended'
            WHEN label = 'confirmed' THEN 'Repair the confirmed ' || cause
            WHEN suspect = 'unknown' AND standing_at IS NOT NULL THEN 'Mend or accept a known deviation'
            WHEN suspect = 'unknown' THEN 'Investigate abnormal behaviour'
            ELSE 'Inspect for ' || suspect
        END AS action,
        coalesce(verdict, 'In alarm, and not yet explained.') || coalesce(last_time, '') || CASE
            WHEN status = 'open' AND standing_at IS NOT NULL THEN ' It has been steady for days.' ELSE ''
        END || CASE
            WHEN label <> 'confirmed' THEN ' It grew after it was marked as ' || label || '.' ELSE ''
        END AS evidence,
        CASE WHEN cause IS NULL OR cause = likely_cause THEN inspect END AS inspect,
        started_at AS since,
        episode_id,
        CAST(NULL AS TEXT) AS tag,
        (
            CASE
                WHEN status <> 'open' THEN 10
                WHEN standing_at IS NOT NULL AND cause IS NULL THEN 20
                ELSE 50 + 20 * coalesce(risk, 0)
            END
            + CASE WHEN level > 1 THEN 25 * (1 - 1 / level) ELSE 0 END
            + CASE WHEN status = 'open' AND standing_at IS NULL AND growth > 1 THEN 15 * (1 - 1 / growth) ELSE 0 END
        ) * CASE WHEN suspect LIKE '%sensor%' THEN 0.5 ELSE 1 END
            * criticality * coalesce(tag_criticality, 1) AS points
    FROM unanswered
    UNION ALL
    SELECT
        unit, 'risk', 'Prepare for a possible ' || coalesce(risk_fault_kind, 'fault'),
        CASE WHEN status = 'stale' THEN 'When the data stopped, risk was' ELSE 'Risk is' END
        || ' past its alert level.' || coalesce(
            ' Likely time left: ' || CAST(round(hours_left_low) AS INTEGER)
            || ' to ' || CAST(round(hours_left_high) AS INTEGER) || ' hours.', ''
        ) || coalesce(' Driven by: ' || nullif(rtrim(risk_drivers, '.'), '') || '.', ''),
        NULL, scored_at, NULL, NULL, (50 + 20 * risk) * criticality
    FROM fleet WHERE risk_alert
    UNION ALL
    SELECT
        unit, 'not judged',
        CASE
            WHEN failure IS NOT NULL THEN 'Fix the failed job'
            WHEN condition = 'never scored' THEN 'Run the jobs for this unit'
            WHEN status = 'stale' THEN 'Restore the flow of data'
            ELSE 'Give the monitor normal data to learn from'
        END,
        CASE
            WHEN failure IS NOT NULL THEN failure
            WHEN condition = 'never scored' THEN 'The unit has never been scored.'
            WHEN condition = 'no data' THEN 'The latest row has no usable data.'
            WHEN status = 'stale' THEN 'No recent data has been scored. The unit was last seen ' || condition || '.'
            ELSE coalesce(monitor_reason, 'No monitor has been fitted.')
        END,
        NULL, last_data_at, NULL, NULL, 35 * criticality
    FROM fleet WHERE status IN ('stale', 'no model') OR failure IS NOT NULL
    UNION ALL
    SELECT unit, 'model', 'Review the monitor', advice, NULL, scored_at, NULL, NULL, 20 * criticality
    FROM fleet WHERE advice <> ''
    UNION ALL
    SELECT
        a.unit, 'instrument', 'Check the instrument ' || a.tag,
        coalesce(d.description, a.tag) || ' is ' || a.grade || coalesce('. ' || nullif(rtrim(a.reason, '.'), ''), '') || '.',
        NULL, a.day, NULL, a.tag, 10 * a.criticality * coalesce(d.criticality, 1)
    FROM ailing a
    LEFT JOIN unit_tags d ON d.unit = a.unit AND d.tag = a.tag
    WHERE a.recency = 1
)
SELECT
    unit,  -- The unit's name in fleet.toml.
    row_number() OVER (
        ORDER BY points DESC, unit, kind, since DESC, tag
    ) AS priority,  -- The rank across the fleet. 1 comes first.
    CASE
        WHEN points >= 50 THEN 'today'
        WHEN points >= 20 THEN 'this week'
        ELSE 'routine'
    END AS urgency,  -- today from 50 points, this week from 20, otherwise routine.
    kind,  -- episode, risk, not judged, model or instrument.
    action,  -- What to do.
    evidence,  -- Why.
    inspect,  -- Where to look, from the fault library.
    since,  -- When an episode began, the last data of a unit not judged, or when the evidence was last seen.
    episode_id,  -- The episode, if the action is about one.
    tag,  -- The tag, if the action is about an instrument.
    points  -- What the rank follows.
FROM actions;
