"""``detect`` on a local Dask cluster, once undisturbed and once with a worker killed midway.

The recordings are hard links to one file, so a hundred hours take the room of ten minutes.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil
import soundfile
from common import print_hardware, print_header, print_row
from distributed import Client, LocalCluster
from sklearn.pipeline import make_pipeline

import sklearn_sed as sed
from sklearn_sed.datasets import make_soundscapes
from sklearn_sed.io import save_model


def prepare(folder: Path, options: argparse.Namespace) -> tuple[Path, int]:
    """Return the model, and the number of recordings."""
    scenes = make_soundscapes(12, duration=10)
    if (model := options.model) is None:
        detector = sed.CRNNDetector(max_epochs=10, random_state=0)
        pipeline = make_pipeline(sed.MelBandEnergy(mono=True), detector)
        save_model(pipeline.fit(scenes.data, scenes.target), model := folder / "model")
    rate, joined = scenes.data[0].sample_rate, np.hstack([scene.samples for scene in scenes.data])
    soundfile.write(folder / "one.wav", np.resize(joined, round(60 * options.minutes * rate)), rate)
    (folder / "audio").mkdir()
    count = round(60 * options.hours / options.minutes)
    for index in range(count):
        os.link(folder / "one.wav", folder / f"audio/{index:05}.wav")
    return model, count


def detect(client: Client, model: Path, output: Path, kill_after: int | None = None) -> float:
    """Return the seconds taken. A worker is killed once `kill_after` recordings are done."""
    command = [sys.executable, "-m", "sklearn_sed", "detect", model, output.with_name("audio")]
    command += ["--output", output, "--scheduler", client.scheduler.address]
    journal, start = output.with_name(f"{output.name}.journal"), time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        while kill_after is not None and process.poll() is None:
            if journal.exists() and journal.read_bytes().count(b"\n") >= kill_after:
                psutil.Process(min(client.run(os.getpid).values())).kill()
                kill_after = None
            time.sleep(0.2)
    if process.returncode or kill_after is not None:
        sys.exit("detect failed, or ended before a worker could be killed.")
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hours", type=float, default=100)
    parser.add_argument("--minutes", type=float, default=10, help="length of each recording")
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--model", type=Path, help="by default a CRNN is trained")
    options = parser.parse_args()
    print_hardware()
    local = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        model, count = prepare(folder, options)
        with (
            LocalCluster(n_workers=options.workers, threads_per_worker=1, **local) as cluster,
            Client(cluster) as client,
        ):
            print_header("Run", "Hours", "Seconds", "Times real time", "Rows", "Same output")
            for name, kill_after in [("Undisturbed", None), ("Worker killed", max(1, count // 3))]:
                seconds = detect(client, model, folder / f"{name}.csv", kill_after)
                table = (folder / f"{name}.csv").read_bytes()
                is_same = table == (folder / "Undisturbed.csv").read_bytes()
                speed, rows = round(3600 * options.hours / seconds), table.count(b"\n") - 1
                print_row(name, f"{options.hours:g}", round(seconds), speed, rows, is_same)
    sys.exit(not is_same)


if __name__ == "__main__":
    main()
