"""
A DCASE Task 4 entry
====================

From DESED's folders to the tables of scores that the challenge takes: train, tune the
post-processing for PSDS, score the validation set, and write the submission. With the real data,
run ``python examples/plot_dcase_task4.py FOLDER``.
"""

# %%
# Without a folder, a few synthetic clips are laid out as DESED is.
import argparse
import tempfile
from pathlib import Path

import matplotlib.pyplot as plt
import soundfile
from sklearn.pipeline import make_pipeline

from sklearn_sed import GMMEventDetector, MFCCDelta, TunedDetectorCV, make_detector
from sklearn_sed.datasets import load_desed, make_soundscapes
from sklearn_sed.io import write_event_table, write_score_tables
from sklearn_sed.metrics import event_f1_score, psds, psds_curves
from sklearn_sed.plot import PSDSDisplay

parser = argparse.ArgumentParser(description="Make an entry to DCASE Task 4.")
parser.add_argument("folder", nargs="?", help="DESED, with audio and metadata in it")
parser.add_argument("--output", type=Path, help="where the submission goes")
arguments = parser.parse_args()


def lay_out(root, audio, metadata, count, seed):
    scenes = make_soundscapes(count, random_state=seed)
    names = [f"{seed}_{index}.wav" for index in range(len(scenes.data))]
    (root / "audio" / audio).mkdir(parents=True)
    for name, clip in zip(names, scenes.data, strict=True):
        soundfile.write(root / "audio" / audio / name, clip.samples, clip.sample_rate)
    if metadata:
        labels = dict(zip(names, scenes.target, strict=True))
        write_event_table(labels, root / "metadata" / metadata, "desed")


scratch = tempfile.TemporaryDirectory()
root = Path(arguments.folder or scratch.name)
output = arguments.output or Path("." if arguments.folder else scratch.name, "submission")
if not arguments.folder:
    print("Synthetic scenes.")
    lay_out(root, "train/strong_label_real", "train/audioset_strong.tsv", 18, seed=0)
    lay_out(root, "validation/validation", "validation/validation.tsv", 12, seed=1)
    lay_out(root, "eval21", None, 3, seed=2)

train, validation, evaluation = (load_desed(root, part) for part in ("train", "validation", "eval"))

# %%
# ``TunedDetectorCV`` chooses each class's post-processing on out-of-fold scores of the training
# set, so the validation set stays unseen. The GMM fits in seconds; an entry needs
# ``make_detector()``, which also learns from DESED's weak and unlabelled clips.
quick = make_pipeline(MFCCDelta(), GMMEventDetector(4, random_state=0))
model = TunedDetectorCV(make_detector() if arguments.folder else quick, "psds1", cv=2)
model.fit(train.data, train.target, groups=train.groups)

# %%
# The challenge ranks by PSDS, and also reports the macro event F1 with its own offset rule.
raw = model.predict_proba(validation.data)
final = model.postprocess(raw)
for scenario in ("psds1", "psds2"):
    before, after = (psds(validation.target, s, scenario=scenario) for s in (raw, final))
    print(f"{scenario}: {before:.3f} raw, {after:.3f} post-processed")
f1 = event_f1_score(validation.target, model.decode(raw), offset_ratio=0.2, average="macro")
print(f"Event F1: {f1:.3f}")

curves = psds_curves(validation.target, final, scenario="psds1")
print(curves.class_scores.round(3).to_string())
PSDSDisplay(curves, name="PSDS1").plot()
plt.show()

# %%
# A submission has a table for each evaluation clip, after and before post-processing.
system = "Name_Lab_task4_1"
raw = model.predict_proba(evaluation.data)
for suffix, scores in {"": model.postprocess(raw), "_unprocessed": raw}.items():
    tables = dict(zip(evaluation.filenames, scores, strict=True))
    write_score_tables(tables, output / system / f"{system}_run1{suffix}.output")

written = sorted(output.rglob("*.tsv"))
print(f"{len(written)} tables, such as {written[0].relative_to(output)}:")
print(*written[0].read_text().splitlines()[:3], sep="\n")
scratch.cleanup()
