"""The review server, and its pictures and sounds. test_review_browser.py has the page itself."""

import base64
import io
import socket
from contextlib import contextmanager

import numpy as np
import pytest
import soundfile
from typer.testing import CliRunner

from sklearn_sed import Event, Events
from sklearn_sed.cli import app
from sklearn_sed.datasets import load_folder
from sklearn_sed.exceptions import InputError
from sklearn_sed.io import read_event_table, write_event_table, write_events
from sklearn_sed.review._app import create_app
from sklearn_sed.review._serving import open_review

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture
def places(tmp_path, wav):
    for name in ("a.wav", "quiet.wav", "<b>.wav"):
        wav(f"audio/{name}", seconds=8)
    wrens = [Event(t, t + 0.5, "wren", score=1 - t / 20) for t in (1, 2, 3, 4, 5)]
    table = {"a.wav": wrens, "quiet.wav": [], "<b>.wav": [Event(1, 2, MARKUP, score=0.5)]}
    write_event_table(table, tmp_path / "detections.csv")
    return tmp_path / "detections.csv", tmp_path / "audio", tmp_path / "verdicts.csv"


@contextmanager
def client_of(*places):
    with open_review(*places) as (session, paths):
        client = create_app(session, paths).test_client()
        client.environ_base["HTTP_X_REVIEW"] = session.fingerprint
        yield client


def answer(client, action, index=None, **message):
    index = client.get("/api/next").json[0]["index"] if index is None else index
    return client.post("/api/verdicts", json={"index": index, "action": action, **message})


def test_a_review_resumes_and_loads_as_annotations(places):
    with client_of(*places) as client:
        answer(client, "accept")
        answer(client, "skip")
    with client_of(*places) as client:
        total = answer(client, "reject").json["overview"]["progress"][0]
        assert client.get("/api/next?show=skipped").json[0]["box"]["onset"] == 2
    assert total == {"label": None, "total": 6, "open": 3, "skipped": 1, "right": 1, "wrong": 1}
    data = load_folder(*places[1:])
    assert dict(zip(data.filenames, data.target, strict=True)) == {
        "a.wav": Events([(1, 1.5, "wren")], reviewed=[(3, 3.5, "wren")]),
        "quiet.wav": Events(reviewed=[]),
        "<b>.wav": Events(reviewed=[]),
    }


def test_a_second_tab_overrules_only_what_it_has_seen(places):
    with client_of(*places) as client:
        first = answer(client, "accept", 1).json["id"]
        assert answer(client, "reject", 1).status_code == 409
        second = answer(client, "reject", 1, replaces=first).json["id"]
        answer(client, "reject", 2)
        assert client.delete(f"/api/verdicts/{first}").status_code == 410
        assert client.delete(f"/api/verdicts/{second}").json["index"] == 1
    expected = Events([(1, 1.5, "wren")], reviewed=[(2, 2.5, "wren")])
    assert read_event_table(places[2])["a.wav"] == expected


def test_a_tab_from_before_the_detections_changed_is_refused(places):
    with client_of(*places) as client:
        old = client.environ_base["HTTP_X_REVIEW"]
    write_event_table({"a.wav": [(6, 7, "owl")]}, places[0])
    with client_of(*places) as client:
        client.environ_base["HTTP_X_REVIEW"] = old
        assert answer(client, "accept", 0).status_code == 412


def test_verdicts_follow_a_moved_folder_but_not_other_audio_of_the_same_name(places, wav):
    detections, audio, verdicts = places
    with client_of(*places) as client:
        answer(client, "accept")
    with client_of(detections, audio.parent, verdicts) as client:
        answer(client, "accept")
    assert [event.onset for event in read_event_table(verdicts)["a.wav"]] == [1, 2]
    wav("audio/a.wav", seconds=8)
    with pytest.raises(InputError, match="another recording"), client_of(*places):
        pass


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "other.invalid"},
        {"Host": "localhost.other.invalid"},
        {"Origin": "http://other.invalid"},
        {"Origin": "http://localhost:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ],
)
def test_other_hosts_and_origins_are_refused(places, headers):
    with client_of(*places) as client:
        assert client.get("/api/overview", headers=headers).status_code in (400, 403)
        sent = client.post("/api/verdicts", json={"index": 0, "action": "accept"}, headers=headers)
        assert sent.status_code in (400, 403)
    assert not any(read_event_table(places[2]).values())


def test_bad_requests_are_refused(places, wav):
    unlisted = wav("audio/unlisted.wav")
    with client_of(*places) as client:
        view = {"start": 0, "stop": 1, "low": 0, "high": 1000, "speed": 1}
        for name, status in [("a.wav", 200), ("unlisted.wav", 404), (str(unlisted), 404)]:
            reply = client.get("/api/sound", query_string=view | {"filename": name})
            assert reply.status_code == status
        for changes in ({"offset": 9}, {"offset": 0}, {"onset": "x"}, {"label": " "}, {"score": 1}):
            assert answer(client, "accept", changes=changes).status_code == 400
        assert answer(client, "accept", -1).status_code == 404
        assert client.get("/api/overview").json["recent"] == []


def test_a_broken_recording_stops_only_its_own_detections(places):
    (places[1] / "a.wav").write_bytes(b"not audio")
    with client_of(*places) as client:
        assert "a.wav" in client.get("/api/frames/1").json["error"]
        assert (
            answer(client, "skip", 1).status_code == client.get("/api/frames/0").status_code == 200
        )


@pytest.mark.parametrize("has_bounds", [False, True])
@pytest.mark.parametrize(
    ("rate", "pitch", "length", "speed"),
    [
        (384_000, 45_000, 0.008, 0.1),
        (44_100, 4000, 0.2, 1),
        (8000, 25, 4, 10),
        (192_000, 900, 0.3, 1),
    ],
)
def test_picture_and_sound_follow_the_call(tmp_path, rng, rate, pitch, length, speed, has_bounds):
    times = np.arange(round(12 * length * rate)) / rate
    onset, offset = 6 * length, 7 * length
    shape = np.sin(np.pi * np.clip((times - onset) / length, 0, 1))
    samples = 0.3 * shape * np.sin(2 * np.pi * pitch * times) + rng.normal(0, 0.01, len(times))
    soundfile.write(tmp_path / "a.wav", samples, rate)
    band = {"low_frequency": 0.9 * pitch, "high_frequency": 1.1 * pitch} if has_bounds else {}
    write_events([Event(onset, offset, "call", **band)], tmp_path / "a.csv")
    with client_of(tmp_path / "a.csv", tmp_path / "a.wav", tmp_path / "v.csv") as client:
        view = client.get("/api/frames/0").json
        query = view | {"filename": "a.wav", "low": 0, "high": view["top"]}
        picture = client.get("/api/picture", query_string=query).json
        sound = client.get("/api/sound", query_string=query).data
    assert view["speed"] == speed and view["start"] < onset < offset < view["stop"]
    assert pitch < view["top"] < 3 * pitch
    seconds = view["stop"] - view["start"]
    pixels = np.frombuffer(base64.b64decode(picture["pixels"]), "u1").reshape(picture["rows"], -1)
    row, column = (np.argwhere(pixels >= 250).mean(axis=0) + 0.5) / pixels.shape
    assert (1 - row) * view["top"] == pytest.approx(pitch, rel=0.03)
    assert view["start"] + column * seconds == pytest.approx(6.5 * length, abs=length / 20)
    played, played_rate = soundfile.read(io.BytesIO(sound))
    assert len(played) / played_rate == pytest.approx(seconds / speed, rel=0.01)
    heard = np.abs(np.fft.rfft(played)).argmax() * played_rate / len(played)
    assert heard == pytest.approx(pitch * speed, rel=0.02)


@pytest.mark.parametrize("band", [{}, {"low_frequency": 20, "high_frequency": 60}])
def test_a_gust_of_wind_is_shown_like_the_rest_of_its_class(tmp_path, rng, band):
    samples, times = rng.normal(0, 0.01, (9, 16_000)), np.arange(16_000) / 16_000
    for second, pitch in [(1, 3000), (4, 3100), (7, 40)]:
        samples[second] += 0.3 * np.hanning(16_000) * np.sin(2 * np.pi * pitch * times)
    soundfile.write(tmp_path / "a.wav", samples.ravel(), 16_000)
    write_events(
        [Event(second, second + 1, "wren", **band) for second in (1, 4, 7)], tmp_path / "a.csv"
    )
    with client_of(tmp_path / "a.csv", tmp_path / "a.wav", tmp_path / "v.csv") as client:
        view = client.get("/api/frames/2").json
    assert (view["top"], view["speed"]) == (5000, 1)


def test_the_command_serves_until_interrupted_and_explains_mistakes(places, monkeypatch):
    def run(detections, recordings, output, port=0):
        arguments = ["review", detections, recordings, "-o", output, "--port", port]
        return CliRunner().invoke(app, list(map(str, arguments)))

    def interrupt(address):
        raise KeyboardInterrupt

    monkeypatch.setattr("webbrowser.open", interrupt)
    result = run(*places)
    assert result.exit_code == 0 and "http://127.0.0.1:" in result.output
    assert "0 of 6 detections" in result.output
    assert "mistaken for detections" in run(*places[:2], places[0]).output
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "Leave --port out" in run(*places, taken.getsockname()[1]).output
