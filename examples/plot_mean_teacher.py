"""
A mean teacher
==============

DCASE Task 4's systems learn from three kinds of audio at once: with timed labels (strong), with a
list of classes (weak), and with none. A teacher, whose weights are a moving average of the
student's, gives targets for all three (Tarvainen and Valpola, 2017). Here that is a
:class:`~sklearn_sed.nn.Task`.
"""

# %%
# The module returns logits for each step and, by attention pooling, for the whole clip.
import copy

import matplotlib.pyplot as plt
import torch
from sklearn.pipeline import make_pipeline
from torch import nn

from sklearn_sed import Events, MelBandEnergy, NetworkDetector
from sklearn_sed.datasets import make_soundscapes
from sklearn_sed.nn import Task
from sklearn_sed.plot import EventDisplay


class Attentive(nn.Module):
    def __init__(self, shapes, n_classes, width=64):
        super().__init__()
        [(bins, channels)] = shapes
        layers = [nn.Conv1d(bins * channels, width, 4, stride=2, padding=1), nn.ReLU()]
        for dilation in (1, 2, 4):
            layers += [nn.Conv1d(width, width, 3, padding=dilation, dilation=dilation), nn.ReLU()]
        self.encoder = nn.Sequential(*layers, nn.Dropout(0.1))
        self.out, self.attention = nn.Linear(width, n_classes), nn.Linear(width, n_classes)

    def forward(self, mel):
        hidden = self.encoder(mel.transpose(2, 3).flatten(1, 2)).transpose(1, 2)
        logits = self.out(hidden)
        clips = (logits.sigmoid() * self.attention(hidden).softmax(dim=1)).sum(dim=1)
        return logits, clips.logit(1e-6)


# %%
# ``supervised_loss`` handles the strong and the weak labels. The task adds the difference between
# student and teacher, and asks for crops of the audio without labels.
class MeanTeacher(Task):
    unknown_share = 0.5

    def __init__(self, decay=0.98, weight=2.0, ramp_steps=100):
        self.decay, self.weight, self.ramp_steps = decay, weight, ramp_steps

    def on_train_begin(self, network):
        self.teacher, self.steps = copy.deepcopy(network).eval().requires_grad_(False), 0

    def loss(self, network, streams, target):
        n_frames = target["valid"].shape[1]
        noisy = [stream + 0.2 * torch.randn_like(stream) for stream in streams]
        student = self.logits(network, noisy if network.training else streams, n_frames)
        teacher = self.logits(self.teacher, streams, n_frames)
        consistency = sum(
            nn.functional.mse_loss(ours.sigmoid(), theirs.sigmoid())
            for ours, theirs in zip(student, teacher, strict=True)  # frames, then clips
        )
        ramp = min(1, self.steps / self.ramp_steps)
        return self.supervised_loss(student, target) + ramp * self.weight * consistency

    @torch.no_grad()
    def on_step_end(self, network):
        self.steps += 1
        for average, current in zip(self.teacher.parameters(), network.parameters(), strict=True):
            average.lerp_(current, 1 - self.decay)

    def on_train_end(self, network):
        network.load_state_dict(self.teacher.state_dict())  # the teacher predicts


# %%
# Of every four training scenes, one keeps its events, one only its classes, and two nothing.
data = make_soundscapes(40)
split = 3 * len(data.data) // 4
X, X_test, y_test = data.data[:split], data.data[split:], data.target[split:]
y = [
    [events, Events(tags=events.labels), None, None][number % 4]
    for number, events in enumerate(data.target[:split])
]
for name, task in [("Labels alone", "detection"), ("Mean teacher", MeanTeacher())]:
    detector = NetworkDetector(Attentive, task=task, max_epochs=40, random_state=0)
    model = make_pipeline(MelBandEnergy(), detector).fit(X, y)
    print(f"{name}: F1 {model.score(X_test, y_test):.2f} on synthetic scenes")

print(detector.plan_)
EventDisplay.from_estimator(model, X_test[0], y_test[0])
plt.show()
