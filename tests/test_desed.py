"""DESED's layout."""

import numpy as np
import pytest
import soundfile

from sklearn_sed import Events
from sklearn_sed.datasets import load_desed
from sklearn_sed.exceptions import MissingFileError

STRONG = "filename\tonset\toffset\tevent_label\n"
VIDEO = "Yabc-ef_hijk"


@pytest.fixture
def root(tmp_path):
    root = tmp_path / "dcase" / "dataset"
    clips = [
        f"audio/train/weak_16k/{VIDEO}_0.000_10.000",
        f"audio/train/unlabel_in_domain/{VIDEO}_30.000_40.000",
        "dcase_synth/audio/train/synthetic21_train/soundscapes/0",
        "dcase_synth/audio/train/synthetic21_train/soundscapes/0_events/dog",
        "audio/validation/validation/quiet",
        "audio/validation/validation/unlisted",
        "audio/validation/validation_16k/quiet",
        "audio/eval21/0",
    ]
    tables = {
        "metadata/train/weak": f"filename\tevent_labels\n{VIDEO}_0.000_10.000.wav\tCat,Dog\n",
        "dcase_synth/metadata/train/synthetic21_train/soundscapes": f"{STRONG}0.wav\t0\t1\tDog\n",
        "metadata/validation/validation": f"{STRONG}quiet.wav\t\t\t\ngone.wav\t0\t1\tCat\n",
    }
    for name in [*clips, *tables]:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        if name in tables:
            (root / f"{name}.tsv").write_text(tables[name])
        else:
            soundfile.write(root / f"{name}.wav", np.zeros(8000), 8000)
    return root


def test_training_subsets_keep_what_is_known_of_each(root):
    for folder in (root, root.parents[1]):
        data = load_desed(folder)
        assert data.subsets == ["synthetic", "weak", "unlabeled"]
    assert list(data.target) == [
        Events([(0, 1, "Dog")]),
        Events(tags=["Cat", "Dog"]),
        Events(reviewed=[]),
    ]
    assert data.classes == ["Cat", "Dog"] and data.durations == [1, 1, 1]
    assert data.groups[0] != data.groups[1] == data.groups[2] == VIDEO
    assert load_desed(root, ["weak", "eval"]).subsets == ["weak", "eval"]


def test_missing_clips_are_named(root):
    with pytest.warns(UserWarning, match="lacks 1 of the 2 clips"):
        data = load_desed(root, "validation")
    assert list(data.data) == [str(root / "audio/validation/validation/quiet.wav")]
    assert data.missing == ["gone.wav"] and list(data.target) == [Events()]
    with pytest.raises(MissingFileError, match="audio/eval/public"):
        load_desed(root, "public_eval")
