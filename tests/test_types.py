import dataclasses
import pickle

import numpy as np
import pandas as pd
import pytest

from sklearn_sed import Event, Events, Features, FrameScores, Recording
from sklearn_sed.exceptions import InputError
from sklearn_sed.geometry import angle_between, to_angles, to_vector


def test_events_convert_from_rows_and_tables_and_keep_their_order():
    events = Events([(2, 3, "b", 10, -5), Event(0, 1, "a", 0, 0, score=0.5, track=1)])
    assert [event.label for event in events] == ["b", "a"]
    assert Events(events.to_dataframe()) == events
    assert Events(events.to_dataframe().rename(columns={"label": "event_label"})) == events
    assert pickle.loads(pickle.dumps(events)) == events
    assert isinstance(events[:1], Events)
    assert list(Events().to_dataframe()) == ["onset", "offset", "label"]


def test_a_table_row_without_times_is_no_event():
    row = {"filename": ["a.wav"], "onset": [np.nan], "offset": [np.nan], "event_label": [None]}
    assert Events(pd.DataFrame(row)) == Events()


def test_values_are_frozen():
    with pytest.raises(dataclasses.FrozenInstanceError):
        Event(0, 1, "a").onset = 2
    with pytest.raises(ValueError, match="read-only"):
        Features(np.zeros((3, 2)), 50).values[0] = 1


def test_mean_direction_weighs_time_and_crosses_the_back():
    event = Event(0, 4, "a", trajectory=[(0, 170, 0), (3, -170, 0)])
    assert event.azimuth == pytest.approx(175, abs=0.1)
    assert event.trajectory == ((0, 170, 0), (3, -170, 0))


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ((2, 1, "a"), "before onset"),
        ((-1, 1, "a"), "negative"),
        ((0, 1e12, "a"), "limit"),
        ((np.nan, 1, "a"), "both an onset"),
        (("a", 0, 1), "must be a number"),
        ((0, 1, None), "label"),
        ((0, 1, "a", 10, 120), "elevation"),
        ((0, 1), "onset, offset, label"),
    ],
)
def test_bad_events(row, message):
    with pytest.raises(InputError, match=message):
        Events([row])


def test_notebook_table_keeps_text_as_text():
    html = Events([(0, 1, "<b>dog</b>")])._repr_html_()
    assert "<table" in html
    assert "&lt;b&gt;dog" in html


@pytest.mark.parametrize(
    ("dtype", "samples"),
    [("int16", [-(2**15), 2**14]), ("int32", [-(2**31), 2**30]), ("uint8", [0, 192])],
)
def test_integers_are_scaled_like_a_files_samples(dtype, samples):
    assert Recording(np.array(samples, dtype), 8000).samples.tolist() == [-1, 0.5]


def test_transposed_samples_are_refused():
    with pytest.raises(InputError, match="transpose"):
        Recording(np.zeros((16_000, 2)), 16_000)


def test_frames_check_their_values():
    assert Features(np.zeros((100, 7)), 50).shape == (100, 7, 1)
    assert Features(np.zeros((100, 7)), 50).duration == 2
    with pytest.raises(InputError, match="NaN"):
        Features(np.full((3, 2), np.nan), 50)
    with pytest.raises(InputError, match="between 0 and 1"):
        FrameScores(np.full((3, 1), 2), 50, ["a"])


def test_direction_conventions():
    np.testing.assert_allclose(to_vector([0, 90, 0], [0, 0, 90]), np.eye(3), atol=1e-12)
    np.testing.assert_allclose(to_angles(3 * to_vector(-120, 40)), (-120, 40))
    assert angle_between(to_vector(179, 0), to_vector(-179, 0)) == pytest.approx(2)
