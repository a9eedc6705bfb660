import re
import shutil

import numpy as np
import pytest
import soundfile

from sklearn_sed import Event, Events, IntensityVector
from sklearn_sed.datasets import (
    load_dcase_seld,
    load_folder,
    load_tut_sound_events,
    make_soundscapes,
)
from sklearn_sed.exceptions import InputError
from sklearn_sed.geometry import angle_between, to_vector

HEADER = "filename,onset,offset,label,site\n"
DOG = Events([(0, 1, "dog")])


def test_one_table_is_found_among_other_files(tmp_path, wav, write):
    wav("a.WAV"), wav("deep/b.flac"), write("junk", "._a.wav")
    write(HEADER + "A.wav,0,1,dog,x\nC:\\old\\deep\\b.wav,,,,y\n", "events.csv")
    write("Recorded in May, mostly at 5; see notes", "README.txt")
    folds = write("filename\tfold\na.wav\t2\nb.flac\t1\n", "folds.tsv")
    data = load_folder(tmp_path)
    assert data.filenames == ["a.WAV", "deep/b.flac"]
    assert list(data.target) == [DOG, Events()]
    assert len(set(data.groups)) == 2
    assert load_folder(tmp_path, groups="Site").groups.tolist() == ["x", "y"]
    assert load_folder(tmp_path, groups=str(folds)).groups.tolist() == ["2", "1"]


def test_files_named_after_their_recordings(tmp_path, wav, write):
    for name in ("n/a_1.wav", "s/a_1.wav", "s/b_1.2.wav", "s/b_1.wav"):
        wav(f"audio/{name}")
    write("0\t1\tdog\n", "labels/n/a_1.txt")
    write("Selection\tBegin Time (s)\tEnd Time (s)\tSpecies", "labels/s/a_1.Table.1.selections.txt")
    write("onset,offset,label\n1,2,cat", "labels/s/b_1.2.wav.csv")
    write("", "labels/s/b_1.txt")
    folders = tmp_path / "audio", tmp_path / "labels"
    data = load_folder(*folders, groups="subfolder")
    assert list(data.target) == [DOG, Events(), Events([(1, 2, "cat")]), Events()]
    assert data.groups.tolist() == ["n", "s", "s", "s"]
    for pattern in (r"^(\w)_", re.compile(r"^\w")):
        assert load_folder(*folders, groups=pattern).groups.tolist() == ["a", "a", "b", "b"]


def test_another_folders_labels_are_not_borrowed(tmp_path, wav, write):
    wav("audio/north/a.wav"), write("0\t1\tdog\n", "labels/south/a.txt")
    wav("audio/south/b.wav")
    with pytest.raises(InputError, match=r"a\.txt"):
        load_folder(tmp_path / "audio", tmp_path / "labels", unlabelled="background")


def test_unlabelled_recordings(tmp_path, wav, write):
    wav("a.wav"), wav("b.wav"), write("0\t1\tdog\n", "b.txt")
    with pytest.raises(InputError, match=r"a\.wav.*background"):
        load_folder(tmp_path)
    assert list(load_folder(tmp_path, unlabelled="background").target) == [Events(), DOG]
    skipped = load_folder(tmp_path, unlabelled="skip")
    assert (skipped.filenames, list(skipped.target)) == (["b.wav"], [DOG])


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"t.csv": HEADER + "n/a.wav,0,1,dog\nz.wav,0,1,dog"}, r"row 3: .*no recording 'z\.wav'"),
        ({"t.csv": HEADER + "a.wav,0,1,dog"}, "could be n/a.wav or s/a.wav"),
        ({"t.csv": HEADER + "w/a.wav,0,1,dog"}, "no recording"),
        ({"t.csv": HEADER + "n/a.wav,500,1500,dog"}, r"a\.wav lasts 3 s.*milliseconds"),
        ({"t.csv": HEADER + "n/a.wav,x,1,dog"}, "row 2"),
        ({"n/a.txt": "0\t1\tdog", "n/a.csv": "0,1,dog"}, "both"),
        ({"n/typo.txt": "0\t1\tdog"}, "no recording has its name"),
    ],
)
def test_faults_are_never_taken_for_background(tmp_path, wav, write, files, message):
    wav("n/a.wav"), wav("s/a.wav")
    for name, text in files.items():
        write(text, name)
    with pytest.raises(InputError, match=message):
        load_folder(tmp_path, unlabelled="background")


def test_tut_layout(tmp_path, wav, write):
    for fold, name in enumerate("ba", start=1):
        wav(f"audio/home/{name}.wav")
        write(f"audio/home/{name}.wav\thome\r\n", f"evaluation_setup/home_fold{fold}_test.txt")
    write("audio/home/a.wav\thome\t0\t1\tdog\tmixture\ta\n", "meta.txt")
    write("1\t2\tcat\n", "meta/home/b.ann")
    data = load_tut_sound_events(tmp_path, "home")
    assert data.groups.tolist() == [2, 1]
    assert list(data.target) == [DOG, Events([(1, 2, "cat")])]
    with pytest.raises(InputError, match="home"):
        load_tut_sound_events(tmp_path, "street")


def test_dcase_layouts(tmp_path, wav, write):
    wav("foa_dev/dev-train/fold3_room1.wav", channels=4), wav("foa_dev/split1_ir0.wav", channels=4)
    write("0,1,0,30,10\n", "metadata_dev/dev-train/fold3_room1.csv")
    header = "sound_event_recording,start_time,end_time,ele,azi,dist\n"
    write(header + "b,0,0.1,10,30,2\n", "metadata_dev/split1_ir0.csv")
    data = load_dcase_seld(tmp_path, "foa", classes=["a", "b"])
    assert data.groups.tolist() == [3, 1]
    expected = [Event(0, 0.1, "b", 30, 10, track=0), Event(0, 0.1, "b", 30, 10, distance=2)]
    assert [events[0] for events in data.target] == expected
    with pytest.raises(InputError, match="mic_dev"):
        load_dcase_seld(tmp_path)


def test_soundscapes_are_seeded_overlapping_and_moving():
    a, b, c = (make_soundscapes(4, mic_positions="foa", random_state=seed) for seed in (0, 0, 1))
    np.testing.assert_array_equal(a.data[3].samples, b.data[3].samples)
    assert list(a.target) == list(b.target) != list(c.target)
    assert {event.trajectory is None for events in a.target for event in events} == {True, False}
    assert any(e[k + 1].onset < e[k].offset for e in a.target for k in range(len(e) - 1))


@pytest.mark.parametrize("rooms", [False, True])
def test_sounds_come_from_their_labelled_direction(rooms):
    scenes = make_soundscapes(
        2, duration=4, mic_positions="foa", polyphony=1, snr=(25, 25), moving=0, rooms=rooms
    )
    rows = IntensityVector().fit_transform(scenes.data)[:, 0]
    for features, (event, *_) in zip(rows, scenes.target, strict=True):
        heard = features.values[int(event.onset * 50) : int(event.offset * 50)].mean((0, 1))
        assert angle_between(heard, to_vector(event.azimuth, event.elevation)) < 15


def test_scenes_from_clips_share_no_clip_between_groups(tmp_path, rng):
    for label in ("dog", "cat"):
        (tmp_path / label).mkdir()
        for index in range(3):
            clip = np.r_[np.zeros(8000), 0.1 * rng.normal(size=4000), np.zeros(8000)]
            soundfile.write(tmp_path / label / f"{index}.wav", clip, 8000)
    shutil.copy(tmp_path / "dog/0.wav", tmp_path / "dog/copy.wav")
    scenes = make_soundscapes(4, duration=5, sources=tmp_path, n_groups=2)
    used = [
        {c for i in np.flatnonzero(scenes.groups == g) for c in scenes.clips[i]} for g in (0, 1)
    ]
    assert all(used)
    assert not used[0] & used[1]
    assert not any("copy" in clip for clip in used[0] | used[1])
    assert scenes.classes == ["cat", "dog"]
    assert max(event.duration for events in scenes.target for event in events) < 0.55
