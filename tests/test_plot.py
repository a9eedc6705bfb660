import numpy as np
import pytest
from helpers import tiny
from matplotlib import pyplot as plt

from sklearn_sed import CRNNSELD, Event, Events, Recording
from sklearn_sed.exceptions import InputError
from sklearn_sed.plot import (
    DirectionDisplay,
    EventDisplay,
    PrecisionRecallDisplay,
    PSDSDisplay,
    TrainingCurveDisplay,
    TransferGridDisplay,
)


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def texts(items):
    return [item.get_text() for item in items]


def test_events_scores_and_spectrogram(gmm, scenes):
    _, ax = plt.subplots()
    display = EventDisplay.from_estimator(gmm, scenes.data[12], scenes.target[12], ax=ax)
    assert display.figure_ is ax.figure
    spectrogram, events, scores = display.axes_
    assert texts(events.get_yticklabels()) == texts(scores.get_yticklabels()) == scenes.classes
    bars = sum(len(collection.get_paths()) for collection in events.collections)
    assert bars == len(scenes.target[12]) + len(gmm.predict(scenes.data[12:13])[0])
    assert spectrogram.get_xlim() == (0, 6)


def test_a_click_shows_in_a_long_recording_and_where_it_is():
    samples = np.zeros(8000 * 600, "f")
    samples[8000 * 450] = 1
    image = EventDisplay(Recording(samples, 8000)).plot().ax_.images[0]
    loudest = image.get_array().sum(axis=0).argmax() / image.get_array().shape[1]
    assert loudest == pytest.approx(0.75, abs=0.002)
    image = EventDisplay(Recording(samples, 8000)).plot(time_range=(449, 452)).ax_.images[0]
    loudest = image.get_array().sum(axis=0).argmax() / image.get_array().shape[1]
    assert np.interp(loudest, [0, 1], image.get_extent()[:2]) == pytest.approx(450, abs=0.01)


def test_labels_are_never_formulas(scenes):
    events = [(0, 1, r"$\bad{$", 0, 0), (1, 2, "_hidden", 10, 0)]
    EventDisplay.from_predictions(scenes.data[0], events).figure_.canvas.draw()
    display = DirectionDisplay.from_predictions(events)
    display.figure_.canvas.draw()
    assert texts(display.ax_.get_legend().texts) == ["reference", r"\$\bad{\$", "_hidden"]


def test_a_path_breaks_where_azimuth_wraps():
    event = Event(0, 3, "a", trajectory=[(0, 160, 5), (1, 175, 5), (2, -170, 5)])
    line = DirectionDisplay.from_predictions(predicted=[event]).ax_.lines[0]
    np.testing.assert_array_equal(line.get_ydata(), [160, 175, np.nan, -170, -170, np.nan])
    with pytest.raises(InputError, match="direction"):
        DirectionDisplay.from_predictions([(0, 1, "a")])


def test_transfer_grid():
    results = {
        "params": [
            {"seld__transfer_from": None},
            {"seld__transfer_from": "sed", "seld__transfer_modules": ("cnn",)},
            {"seld__transfer_from": "sel", "seld__transfer_modules": ("cnn", "bgru")},
        ],
        "mean_test_neg_error_rate": [-0.5, -0.4, -0.7],
        "std_test_neg_error_rate": [0.01, 0.02, 0.03],
    }
    ax = TransferGridDisplay.from_cv_results(results).ax_
    assert texts(ax.texts) == ["0.4 ± 0.02", "0.7 ± 0.03"]
    assert texts(ax.get_xticklabels()) == ["cnn", "cnn + bgru"]
    assert ax.images[0].get_array().diagonal().tolist() == pytest.approx([0.1, -0.2])


def test_training_curves(spatial, array_scenes, gmm):
    model = tiny(CRNNSELD, max_epochs=2).fit(spatial[:1], array_scenes.target[:1])
    losses = [
        list(ax.lines[0].get_ydata()) for ax in TrainingCurveDisplay.from_estimator(model).axes_
    ]
    assert losses[0] + losses[1] == [epoch["train_loss"] for epoch in model.history_]
    with pytest.raises(InputError, match="neural"):
        TrainingCurveDisplay.from_estimator(gmm)


def test_brief_events_show_in_an_hour_of_directions():
    events = [(time, time + 0.1, "a", 0, 0) for time in range(100, 3600, 200)]
    display = DirectionDisplay.from_predictions(None, events, time_range=(0, 3600))
    display.figure_.canvas.draw()
    pixels = np.asarray(display.figure_.canvas.buffer_rgba())[::-1].astype(int)
    for x, y in display.ax_.transData.transform([(row[0], 0) for row in events]).astype(int):
        assert (pixels[y - 1 : y + 2, x - 1 : x + 2] @ [-1, 0, 1, 0]).max() > 50  # blue


def test_unreviewed_time_tags_and_boxes(scenes):
    boxed = Event(1, 2, "a", low_frequency=1000, high_frequency=4000)
    reference = Events([boxed], reviewed=[(0, 3), (4, 5, "a")], tags=["b"])
    spectrogram, events = EventDisplay.from_predictions(scenes.data[0], reference).axes_
    ticks = dict(zip(texts(spectrogram.get_yticklabels()), spectrogram.get_yticks(), strict=True))
    box = spectrogram.collections[0].get_paths()[0].get_extents()
    assert box.extents == pytest.approx([1, ticks["1"], 2, ticks["4"]])
    hatched = [lane.get_paths() for lane in events.collections if lane.get_hatch()]
    gaps = [[tuple(path.get_extents().intervalx) for path in lane] for lane in hatched]
    assert gaps == [[(3, 4), (5, 6)], [(0, 6)]]
    assert texts(events.get_yticklabels()) == ["a", "b (tag)"]


def test_direction_panels_follow_the_events():
    flat = DirectionDisplay.from_predictions([(0, 1, "a", 30), (0, 1, "a", -60)])
    assert [ax.get_ylim() for ax in flat.axes_] == [(-96, 96)]
    np.testing.assert_array_equal(flat.ax_.lines[0].get_ydata(), [30, 30, np.nan, -60, -60, np.nan])
    ranged = DirectionDisplay.from_predictions([Event(0, 1, "a", 120, distance=3)])
    assert (ranged.ax_.get_ylim(), ranged.axes_[1].lines[0].get_ydata()[0]) == ((-186, 186), 3)
    own = plt.subplots(2)[1]
    DirectionDisplay.from_predictions([Event(0, 1, "a", 0, 5, distance=3)], ax=own)
    assert own[1].get_ylabel() == "Elevation (°)"


def test_validation_curves():
    rows = [(1, 0.9, 0.8, 0.2), (2, 0.5, 0.7, 0.6)]
    keys = ("epoch", "train_loss", "valid_loss", "valid_f1")
    history = [dict(zip(keys, row, strict=True), network="sed") for row in rows]
    display = TrainingCurveDisplay(history).plot()
    lines = [[list(line.get_ydata()) for line in ax.lines] for ax in display.figure_.axes]
    assert lines == [[[0.9, 0.5], [0.8, 0.7]], [[0.2, 0.6]]]


def test_precision_recall_curves():
    found = [[Event(0, 1, "$a", score=0.9), Event(2, 3, "$a", score=0.4)]]
    display = PrecisionRecallDisplay.from_predictions([[(0, 1, "$a"), (5, 6, "$a")]], found)
    display.figure_.canvas.draw()
    points = [ax.lines[0].get_xydata().tolist() for ax in display.axes_]
    assert points == [[[0.5, 1], [0.5, 0.5]], [[0.9, 1], [0.4, 0.5]]]


def test_psds_curves_of_classes_and_of_systems():
    y_true = [[(0, 1, "$a$"), (2, 3, "b")]]
    found, options = [[(0, 1, "$a$")]], {"durations": 10, "alpha_st": 0}
    display = PSDSDisplay.from_predictions(y_true, found, **options)
    legend = ["PSDS (0.500)", r"\$a\$ (1.000)", "b (0.000)"]
    assert texts(display.ax_.get_legend().get_texts()) == legend
    assert display.line_.get_xydata().tolist() == [[0, 0.5], [100, 0.5]]
    _, ax = plt.subplots()
    for name, y_pred in {"half": found, "all": y_true}.items():
        PSDSDisplay.from_predictions(y_true, y_pred, name=name, classes=False, ax=ax, **options)
    assert texts(ax.get_legend().get_texts()) == ["half (0.500)", "all (1.000)"]
