"""A result database of format 0001, with a monitor of format 1, under this release."""

import io
import json
import zipfile

import pytest
import sqlalchemy as sa
from alembic import command
from alembic.config import Config

from boilerfault import Monitor, archive
from boilerfault.database.connect import connect
from boilerfault.jobs.run import watch
from boilerfault.results import migrations, models, notifications, schema
from tests.jobs import plant
from tests.jobs.plant import DAY, END, FIRST, HOUR, START

SINCE = START - DAY


def old_monitor():
    """The parts of format 1 that are still read."""
    normal = plant.boiler().frame[: FIRST + 10 * DAY]
    state = {"method": "default", "load_tags": ["GEN_MW"], "tags": list(normal), "normal": normal.to_numpy()}
    state |= {"times": normal.index.as_unit("ns").asi8, "detector": {"step": 600 * 10**9}}
    with (
        zipfile.ZipFile(io.BytesIO(archive.pack(state))) as new,
        zipfile.ZipFile(old := io.BytesIO(), "w") as copy,
    ):
        for name in new.namelist():
            is_index = name == "model.json"
            copy.writestr(
                name, json.dumps(json.loads(new.read(name)) | {"format": 1}) if is_index else new.read(name)
            )
    return old.getvalue()


def write_old_results(url):
    """A pinned monitor, and an open episode that is confirmed and has been announced."""
    payload, record = old_monitor(), models.Model("B1", "monitor", SINCE - DAY, "accepted", "It won.")
    signed = {"note": "", "entered_by": "planner", "entered_at": START}
    stood = {"episode_id": "e1", "unit": "B1", "started_at": SINCE, "last_alarm_at": START, "peak_score": 4.0}
    window = {
        "window_start": FIRST,
        "window_end": FIRST + 10 * DAY,
        "details": {"shaping": [600, [], {}, {}]},
    }
    stored = {"format_version": 1, "checksum": models.checksum_of(payload), "payload": payload}
    shown = {
        "raised_at": SINCE,
        "shown_from": SINCE - DAY,
        "shown_until": START + HOUR,
        "verdict": "It is low.",
    }
    blamed = {"importance": 100.0, "faulty": True, "size": -19.0, "pattern": "shift", "first_moved": SINCE}
    rows = {
        schema.models: vars(record) | {"model_id": record.model_id} | window | stored,
        schema.model_choices: {
            "unit": "B1",
            "action": "pin",
            "valid_from": SINCE,
            "model_id": record.model_id,
        }
        | signed,
        schema.episodes: stood
        | shown
        | {"recent_score": 4.0, "growth": 1.0, "withdrawn": False, "explained": True},
        schema.episode_tags: {"episode_id": "e1", "method": "verdict", "tag": "MS_TEMP"} | blamed,
        schema.feedback: stood | signed | {"action": "planned work"},
        schema.notifications: {"unit": "B1", "subject": "episode", "key": "e1", "sent_at": START},
    }
    engine = connect(url)
    with engine.begin() as connection:
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", str(migrations.FOLDER))
        command.upgrade(config, "0001")
        for table, row in rows.items():
            connection.execute(sa.insert(table).values(row))
    engine.dispose()
    return record.model_id


@pytest.mark.parametrize("history_from", [FIRST, SINCE - DAY])
def test_the_open_episode_its_label_and_the_pin_carry_over_and_no_alert_is_sent_again(
    database_url, history_from
):
    frame = plant.boiler().frame.copy()
    frame.loc[SINCE:, "MS_TEMP"] -= 19
    plant.load(database_url, frame[history_from:])
    model_id = write_old_results(database_url)
    site, unit = plant.open_site(database_url)
    with site:
        watch(site, unit, START, START + 12 * HOUR)
        assert set(plant.table(site, "scores").model_id) == {model_id}
        (model,) = plant.table(site, "models").itertuples()
        assert (model.format_version, model.window_start, model.window_end) == (2, FIRST, FIRST + 10 * DAY)
        with site.results.read() as connection:
            (episode,) = connection.execute(
                sa.text("SELECT episode_id, status, label, verdict FROM bi_episodes")
            )
        assert episode[:3] == ("e1", "open", "planned work")
        assert episode.verdict.startswith("Main steam temperature is 1") and "below" in episode.verdict
        assert notifications.deliver(site.results, unit.name, print) == 0


def test_a_monitor_of_format_1_opens_in_python_by_being_fitted_on_its_own_rows():
    monitor, later = Monitor.from_bytes(old_monitor()), plant.boiler().frame[START:END]
    alarm = monitor.score(later).alarm
    assert not alarm[: plant.BIAS - HOUR].any()
    assert alarm[plant.BIAS + HOUR : plant.BIAS + 7 * HOUR].all()
