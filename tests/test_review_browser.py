"""The review page, driven in Chromium. Tests wait for conditions, never for a fixed time."""

import io
import shlex
import shutil
import threading
import time
from contextlib import ExitStack
from urllib.parse import parse_qs, urlsplit

import numpy as np
import pytest
import soundfile
from typer.testing import CliRunner

from sklearn_sed import Event
from sklearn_sed.cli import app
from sklearn_sed.io import load_model, read_event_table, write_event_table
from sklearn_sed.metrics import error_table
from sklearn_sed.review import Verdict, write_errors
from sklearn_sed.review._serving import open_review, running

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
playwright = pytest.importorskip("playwright.sync_api")

MARKUP = "<img src=x onerror=alert(1)>"
PATIENCE = 120_000  # milliseconds; only a failing test waits that long
OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


def calls(count, label="wren", start=1, **fields):
    """Return detections a second apart, whose scores fall."""
    times = [start + number for number in range(count)]
    return [Event(t, t + 0.5, label, score=1 - t / 100, **fields) for t in times]


class Review:
    """A server, and a tab that shows its page."""

    def __init__(self, folder, page):
        self.places = folder / "detections.csv", folder / "my audio", folder / "verdicts.csv"
        self.page, self.port, self.server = page, 0, ExitStack()
        self.errors, self.requests = [], []
        page.on("pageerror", lambda error: self.errors.append(error))
        page.on("request", lambda request: self.requests.append(request.url))

    def open(self, table, samples=None, rate=8000, prepare=lambda session: None, plays=False):
        if samples is None:
            seconds = max(event.offset for events in table.values() for event in events) + 2
            samples = np.random.default_rng(0).normal(0, 0.1, round(seconds * rate))
        for name in table:
            (self.places[1] / name).parent.mkdir(parents=True, exist_ok=True)
            soundfile.write(self.places[1] / name, samples, rate)
        write_event_table(table, self.places[0])
        self.start()
        prepare(self.session)
        if not plays:  # a moving playhead keeps the browser drawing
            mute = "document.getElementById('autoplay').checked = false"
            self.page.add_init_script(f"addEventListener('DOMContentLoaded', () => {mute})")
        self.page.goto(self.address)
        self.settle()

    def start(self):
        self.session, paths = self.server.enter_context(open_review(*self.places))
        self.address = self.server.enter_context(running(self.session, paths, self.port))
        self.port = urlsplit(self.address).port

    def stop(self):
        self.server.close()

    def reload(self):
        self.page.reload()
        self.settle()

    def settle(self):
        self.page.wait_for_selector("body[aria-busy=false]")

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)
            self.settle()

    def click(self, selector):
        self.page.click(selector)
        self.settle()

    def choose(self, control, value):
        self.page.select_option(control, value)
        self.settle()

    def centre(self, selector):
        box = self.page.locator(selector).bounding_box()
        return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2

    def drag(self, start, right=0, down=0):
        self.page.mouse.move(*start)
        self.page.mouse.down()
        self.page.mouse.move(start[0] + right, start[1] + down, steps=2)
        self.page.mouse.up()

    def drag_edge(self, edge, **distance):
        self.drag(self.centre(f"[data-edge={edge}]"), **distance)

    def draw_call(self):
        """Drag from 0.4 s to 0.2 s before the box, in a view of 2.5 s."""
        stage, box = (self.page.locator(part).bounding_box() for part in ("#stage", "#box"))
        second = stage["width"] / 2.5
        self.drag((box["x"] - 0.4 * second, box["y"] + box["height"] / 2), 0.2 * second)

    def name(self, label):
        self.page.fill("#typed", label)
        self.page.keyboard.press("Enter")

    def text(self, selector):
        return " ".join(self.page.inner_text(selector).split())

    def onset(self):
        return float(self.text("#place").split(" · ")[1].split(":")[1])

    def verdicts(self):
        found = [(v.detected or v.event, v.kind) for v in self.session.store]
        return {round(event.onset, 1): kind for event, kind in found}

    def picture(self):
        """Return the brightness of the spectrogram's pixels, from 0 to 255."""
        script = """(canvas) => {
            const { width, height } = canvas;
            const { data } = canvas.getContext("2d").getImageData(0, 0, width, height);
            const green = data.filter((_, i) => i % 4 === 1);
            return [height, Array.from(green, (v) => String.fromCharCode(v + 256)).join("")];
        }"""
        rows, text = self.page.locator("#picture").evaluate(script)
        return np.frombuffer(text.encode("utf-16-le"), "u1")[::2].reshape(rows, -1)

    def asked(self, path):
        """Return the address and the numbers of the latest request for a picture or sound."""
        while not (found := [url for url in self.requests if f"/api/{path}?" in url]):
            self.page.wait_for_event("request")
        query = parse_qs(urlsplit(found[-1]).query)
        return found[-1], {key: float(value) for key, [value] in query.items() if key != "filename"}

    def sound(self):
        """Return what was played last, and its sample rate as in the recording."""
        url, query = self.asked("sound")
        samples, rate = soundfile.read(io.BytesIO(self.page.request.get(url).body()))
        return samples, rate / query["speed"]


@pytest.fixture(scope="module")
def browser():
    with (
        playwright.sync_playwright() as driver,
        driver.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE) as browser,
    ):
        yield browser


@pytest.fixture
def review(browser, tmp_path, request):
    screen = getattr(request, "param", {"viewport": {"width": 1366, "height": 768}})
    with browser.new_context(**screen) as context:
        context.set_default_timeout(PATIENCE)
        review = Review(tmp_path, context.new_page())
        yield review
    review.stop()
    assert not review.errors and all(url.startswith(review.address) for url in review.requests)


PHONE = {"viewport": {"width": 390, "height": 800}, "has_touch": True, "is_mobile": True}
on_a_phone = pytest.mark.parametrize("review", [PHONE], indirect=True, ids=["phone"])


def test_a_review_ends_with_a_command_that_trains(review):
    review.open({"a.wav": calls(5), "<b>.wav": [Event(1, 2, MARKUP, score=0.5)]})
    review.press("a", "a", "u", "r")
    review.stop()
    shutil.copy(review.places[1] / "a.wav", review.places[1] / "without detections.wav")
    review.start()
    review.reload()
    assert review.text("#count") == "2 of 6 judged"
    assert review.text("#precision") == "Precision so far 50%"
    review.page.keyboard.press("l")
    review.name("robin")
    review.settle()
    review.drag_edge("offset", right=review.page.locator("#stage").bounding_box()["width"] / 10)
    review.draw_call()
    review.name("owl")
    review.settle()
    review.press("a", "s")
    assert review.text("#label") == MARKUP and "<b>.wav" in review.text("#place")
    assert review.page.locator("img").count() == 0
    review.press("s")
    events = read_event_table(review.places[2])["a.wav"]
    assert [event.label for event in events] == ["wren", "robin", "owl", "wren"]
    times = [(event.onset, event.offset) for event in events]
    np.testing.assert_allclose(times, [(1, 1.5), (3, 3.5), (3.6, 3.8), (4, 4.75)], atol=0.01)
    assert events.reviewed == ((2, 2.5, "wren"), (3, 3.5, "wren"), (4, 4.5, "wren"))

    program, *arguments = shlex.split(review.text("#done #command"))
    result = CliRunner().invoke(app, [*arguments, "--model", "gmm", "--set", "n_components=1"])
    assert program == "sklearn-sed" and result.exit_code == 0, result.output
    model = load_model(review.places[2].with_name("better.sed"))
    assert list(model.classes_) == ["owl", "robin", "wren"]


def test_typing_a_class_chooses_it_and_gives_no_verdict(review):
    labels = ["Anas", "Bubo bubo", "Buteo buteo", "Rallus", "Regulus"]
    review.open({"a.wav": [calls(1, label, 1 + i)[0] for i, label in enumerate(labels)]})
    review.press("a")
    for typed, label in [("Buteo", "Buteo buteo"), ("Reg", "Regulus")]:
        review.page.focus("#queue-label")
        # The list forgets what was typed after a pause, so the keys carry their own times.
        keyboard, now = review.page.context.new_cdp_session(review.page), time.time()
        for number, letter in enumerate(typed):
            key = {"type": "keyDown", "key": letter, "text": letter, "timestamp": now + number / 10}
            keyboard.send("Input.dispatchKeyEvent", key)
        review.press("Enter")
        assert review.text("#label") == label and review.verdicts() == {1: "accepted"}
    review.press("r")
    assert review.verdicts() == {1: "accepted", 5: "rejected"}


def test_a_double_click_gives_one_verdict(review):
    review.page.clock.install(time=0)
    review.open({"a.wav": calls(3)})
    review.page.clock.pause_at(10**6)
    accept = review.centre("#answers .right")
    review.page.mouse.click(*accept)
    review.page.wait_for_selector("#place:has-text('0:02.00')")
    review.page.clock.run_for(200)
    review.page.mouse.click(*accept)
    review.page.clock.resume()
    review.settle()
    assert review.verdicts() == {1: "accepted"} and review.onset() == 2
    review.click("#answers .right")
    assert review.verdicts() == {1: "accepted", 2: "accepted"}


def test_undo_after_a_restart_brings_back_the_earlier_verdict(review):
    review.open({"a.wav": calls(3)})
    review.press("a", "v", "r")
    for reloads in (False, True):
        assert review.verdicts() == {1: "rejected"}
        review.stop()
        review.start()
        if reloads:
            review.reload()
        review.press("u")
        assert review.verdicts() == {1: "accepted"} and review.text("#verdict") == "accepted"
        review.press("Shift+U")


def test_undo_takes_back_a_moved_edge_first_and_redo_repeats(review):
    review.open({"a.wav": calls(3)})
    review.press("a")
    detected = review.text("#place")
    review.drag_edge("onset", right=-40)
    dragged = review.text("#place")
    review.press(".", "u")
    assert review.text("#place") == dragged != detected
    review.press("u")
    assert review.text("#place") == detected and review.verdicts() == {1: "accepted"}
    review.press("Control+Shift+Z")
    assert review.text("#place") == dragged and review.verdicts() == {1: "accepted"}
    review.press("a", "Control+z")
    assert review.text("#place") == detected and review.verdicts() == {1: "accepted"}
    review.press("Control+y", "Control+Shift+Z")
    assert review.verdicts() == {1: "accepted", 2: "adjusted"} and review.onset() == 3


def test_the_queue_goes_on_from_what_was_undone(review):
    review.open({"a.wav": calls(4)})
    review.press("a", "a", "u", "u", "r")
    assert review.verdicts() == {1: "rejected"} and review.onset() == 2
    review.press("a")
    review.reload()
    review.press("u", "u", "a")
    assert review.verdicts() == {1: "accepted"} and review.onset() == 2


def test_a_missed_call_can_be_changed_and_deleted(review):
    def added(session):
        session.record(Verdict.missed("a.wav", (0.3, 0.6, "owl")))

    def saved():
        return [(round(v.event.offset, 1), v.event.label) for v in review.session.store]

    review.open({"a.wav": calls(1)}, prepare=added)
    review.page.mouse.click(*review.centre("#others .added"))
    review.settle()
    assert review.text("#label") == "owl"
    review.drag_edge("offset", right=review.page.locator("#stage").bounding_box()["width"] / 12.5)
    review.press("1")
    assert saved() == [(0.8, "wren")] and review.onset() == 1
    review.click("#recent button")
    review.click("#answers button:has-text('Delete')")
    assert saved() == [] and review.page.locator("#others .added").count() == 0
    review.press("u")
    assert saved() == [(0.8, "wren")]
    review.press("u")
    assert saved() == [(0.6, "owl")]


def test_a_call_outside_its_bounds_is_seen_and_heard(review, rng):
    rate, samples = 32_000, rng.normal(0, 0.003, 96_000)
    samples[32_000:48_000] += 0.3 * np.sin(2 * np.pi * 7000 * np.arange(16_000) / rate)
    review.open(
        {"a.wav": calls(1, low_frequency=200, high_frequency=600)}, samples, rate, plays=True
    )
    brightness = review.picture().mean(axis=1)
    height = 1 - (brightness.argmax() + 0.5) / len(brightness)
    assert height * review.asked("picture")[1]["top"] == pytest.approx(7000, rel=0.03)
    played, rate = review.sound()
    assert np.abs(np.fft.rfft(played)).argmax() * rate / len(played) == pytest.approx(7000, abs=9)


def test_a_long_bat_pass_shows_every_pulse_and_plays_from_its_box(review, rng):
    rate, length = 256_000, 768
    samples, onsets = rng.normal(0, 0.003, 40 * rate), 12 + np.arange(50) * 0.3
    pulse = 0.3 * np.hanning(length) * np.sin(2 * np.pi * 45_000 * np.arange(length) / rate)
    for onset in onsets:
        samples[round(onset * rate) :][:length] += pulse
    review.open({"a.wav": [Event(12, 27, "bat")]}, samples, rate, plays=True)
    is_lit, view = review.picture().max(axis=0) > 150, review.asked("picture")[1]
    columns = np.flatnonzero(is_lit[1:] & ~is_lit[:-1]) + 1
    times = view["start"] + columns / len(is_lit) * (view["stop"] - view["start"])
    np.testing.assert_allclose(times, onsets, atol=0.06)
    assert len(is_lit) <= review.page.locator("#picture").bounding_box()["width"]
    played, rate = review.sound()
    first_pulse = np.argmax(np.abs(played) > 0.25) / rate
    assert first_pulse == pytest.approx(0.1, abs=0.01) and np.median(np.abs(played)) < 0.01


def test_a_fresh_class_opens_after_the_skipped_ones(review):
    review.open({"a.wav": [*calls(1), *calls(2, "owl", 3)]})
    review.choose("#queue-label", "wren")
    review.press("s")
    assert "Review 2 in other classes" in review.text("#offers")
    review.click("#offers button:has-text('1 skipped')")
    review.press("a")
    assert review.text("#done-title") == "No detection of wren is skipped"
    review.click("#classes button:has-text('owl')")
    assert review.text("#label") == "owl" and review.page.is_visible("#item")


@on_a_phone
def test_earlier_verdicts_are_browsed_by_touch(review):
    def judged(session):
        for item in session.items[:7]:
            session.record(Verdict.accept(item))

    def tap(name):
        review.page.tap(f"button:visible:has-text('{name}')")
        review.settle()
        return review.onset(), review.text("#position")

    review.open({"a.wav": calls(9)}, prepare=judged)
    assert tap("Next") == (9, "2 of 2")
    assert tap("0:03.00 in a.wav") == (3, "3 of 7")
    assert 0 < review.centre("#stage")[1] < 800
    assert [tap("Next"), tap("Previous"), tap("Back")] == [
        (4, "4 of 7"),
        (3, "3 of 7"),
        (9, "2 of 2"),
    ]
    assert [tap("Previous"), tap("Previous")] == [(8, "1 of 2"), (7, "7 of 7")]
    review.choose("#queue-show", "right")
    assert [tap("Next"), tap("Skip"), tap("Previous")] == [
        (2, "2 of 7"),
        (3, "3 of 7"),
        (2, "2 of 7"),
    ]
    assert tap("Back") == (8, "1 of 2")
    assert review.verdicts() == dict.fromkeys(range(1, 8), "accepted")
    assert review.page.evaluate("document.documentElement.scrollWidth") == 390


def test_many_long_names_stay_whole_and_in_sight(review):
    labels = [f"Acrocephalus schoenobaenus_Sedge Warbler {number:03}" for number in range(300)]
    folder = "Wetland monitoring 2024/northern reed beds/{}/second deployment/card 2/Data"
    names = [f"{folder.format(site)}/20240501_053000.wav" for site in ("east", "west")]
    events = [Event(1, 1.5, label) for label in labels]
    review.open({names[0]: events[:1], names[1]: events})
    review.press("a", "a", "a")
    recent = review.page.locator("#recent button")
    assert len(set(recent.all_inner_texts())) == 3 and "east/2024" in recent.last.inner_text()
    review.press("/")
    review.page.keyboard.type("er 287")
    assert review.page.locator("#classes button").all_inner_texts() == [labels[287]]
    review.press("Enter")
    assert review.text("#label") == labels[287] and names[1] in review.text("#place")
    is_whole = """(node) => {
        const { top, bottom, right } = node.getBoundingClientRect();
        const isUncovered = node.contains(document.elementFromPoint(right - 8, bottom - 2));
        return node.scrollWidth <= node.clientWidth && top >= 0 && isUncovered;
    }"""
    shown = "#label, #place, #recent button, .chosen button, #answers button"
    assert [node.evaluate(is_whole) for node in review.page.locator(shown).all()] == [True] * 11


def test_edges_can_be_grabbed_anywhere_and_a_band_keeps_some_height(review):
    band = {"low_frequency": 1000, "high_frequency": 2000}
    review.open({"a.wav": [Event(0, 0.02, "wren", score=1), *calls(1, **band)]})
    grabbed = """(handle) => {
        const { x, y, width, height } = handle.getBoundingClientRect();
        const at = (dx, dy) => document.elementFromPoint(x + width / 2 + dx, y + height / 2 + dy);
        const across = handle.dataset.edge.endsWith("set");
        return [-4, 0, 4].every((step) => (across ? at(step, 0) : at(0, step)) === handle);
    }"""
    assert [node.evaluate(grabbed) for node in review.page.locator("#box i").all()] == [True] * 4
    review.drag_edge("onset", right=3)
    review.press("a")
    review.drag_edge("high_frequency", down=300)
    review.press("a")
    review.stop()
    review.start()
    first, second = review.session.store
    assert first.kind == second.kind == "adjusted" and 0.005 < first.event.onset < 0.012
    assert second.event.low_frequency == 1000 and 1050 < second.event.high_frequency < 1200


def test_a_hanging_server_is_shown_and_a_lost_reply_is_no_conflict(review, monkeypatch):
    review.open({"a.wav": calls(3)})
    released, record = threading.Event(), review.session.record

    def hang(*arguments, **options):
        released.wait(PATIENCE / 1000)
        record(*arguments, **options)

    monkeypatch.setattr(review.session, "record", hang)
    review.page.keyboard.press("a")
    review.page.wait_for_selector("#busy")
    review.page.wait_for_selector("#connection:has-text('slow to answer')")
    review.page.keyboard.press("r")
    assert "ignored" in review.text("#status")
    released.set()
    review.settle()
    assert review.verdicts() == {1: "accepted"} and review.page.is_hidden("#connection")

    def lose_reply(route):
        route.fetch()
        route.abort()

    for key, verdicts in [("r", {1: "accepted", 2: "rejected"}), ("u", {1: "accepted"})]:
        review.page.route("**/api/verdicts**", lose_reply, times=1)
        review.press(key)
        assert review.verdicts() == verdicts and review.page.locator(".error").count() == 0
    assert review.onset() == 2


def test_a_drawn_call_outlasts_a_restart_and_a_full_disk(review, monkeypatch):
    def fail(_):
        raise OSError("No space left on device")

    review.open({"a.wav": calls(2)})
    review.stop()
    review.draw_call()
    review.name("owl")
    review.page.wait_for_selector("#connection:has-text('has stopped')")
    assert review.page.is_visible("#drawn")
    review.start()
    review.settle()
    assert review.verdicts() == {0.6: "added"} and review.page.is_hidden("#drawn")

    review.press("n")
    with monkeypatch.context() as patch:
        patch.setattr("os.fsync", fail)
        review.draw_call()
        review.name("owl")
        review.settle()
    assert "No space left" in review.text("#status")
    review.click("#drawn button")
    assert review.verdicts() == {0.6: "added", 1.6: "added"}


def test_a_verdict_from_another_tab_is_shown_before_it_is_overruled(review):
    review.open({"a.wav": calls(2)})
    review.session.record(Verdict.reject(review.session.items[0]))
    review.press("a")
    assert "another tab" in review.text("#status") and review.text("#verdict") == "rejected"
    review.press("a")
    assert review.verdicts() == {1: "accepted"} and review.onset() == 2


def test_a_grid_is_judged_and_undone_as_one(review):
    def break_one(_):
        (review.places[1] / "b.wav").write_bytes(b"not audio")

    review.open({"a.wav": calls(14), "b.wav": calls(1, start=15)}, prepare=break_one)
    review.press("g")
    assert (
        review.page.locator(".tile").count() == 12 and review.text("#position") == "1 to 12 of 15"
    )
    assert review.centre("#accept-rest")[1] < 768 - 30
    review.click(".tile:nth-child(2) .reject")
    review.press("ArrowRight", "x", "x", "x", "ArrowDown", "x", "u")
    review.click(".tile:nth-child(5) .open")
    review.press(".", "a")
    assert review.text("#accept-rest") == "Accept the other 10 A"
    review.session.record(Verdict.reject(review.session.items[8]))  # as another tab would
    review.press("a")
    exceptions = {2: "rejected", 3: "skipped", 5: "adjusted", 9: "rejected"}
    expected = dict.fromkeys(range(1, 14), "accepted") | exceptions
    assert review.verdicts() == expected and "Another tab judged 1" in review.text("#status")
    review.press("u")
    assert (
        review.verdicts() == {5: "adjusted", 9: "rejected"} and review.text("#position")[0] == "1"
    )
    assert review.page.get_attribute(".tile:nth-child(2)", "data-mark") == "reject"
    review.press("Shift+U", "r")
    assert review.verdicts() == expected | {14: "rejected", 15: "skipped"}
    assert review.page.is_visible("#done")

    review.choose("#queue-show", "right")
    review.click(".tile:nth-child(1) .reject")
    review.press("a")
    assert review.verdicts() == expected | {1: "rejected", 14: "rejected", 15: "skipped"}


def test_a_table_of_errors_says_what_each_answer_does(review):
    found = {"a.wav": calls(1)}
    review.open(found)
    assert "Labels first" not in review.text("#queue-order") and not review.text("#note")
    review.stop()
    write_errors(error_table({"a.wav": [(2, 2.5, "owl")]}, found), review.places[0])
    review.start()
    review.reload()
    assert review.text("#queue-order").startswith("Worst first")
    assert review.text("#note") == "Detected, but not labelled. Accepting adds a label."
    review.choose("#queue-order", "labels")
    assert review.text("#label") == "owl" and "rejecting removes it" in review.text("#note")
    review.press("r", "a")
    assert review.verdicts() == {2: "rejected", 1: "accepted"} and not review.text("#precision")
