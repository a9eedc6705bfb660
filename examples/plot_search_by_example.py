"""
Search by one example
=====================

``SimilarityDetector`` trains nothing. Over bands it cuts the marked sound out of its spectrogram,
and slides it along other recordings.
"""

# %%
# One event is marked. ``reviewed=[]`` says that nothing else is known about its recording.
import matplotlib.pyplot as plt
from sklearn.pipeline import make_pipeline

from sklearn_sed import AdaptiveBands, Events, SimilarityDetector
from sklearn_sed.datasets import make_soundscapes
from sklearn_sed.metrics import average_precision
from sklearn_sed.plot import EventDisplay

data = make_soundscapes(8, snr=(10, 20))
example = data.target[0][0]
model = make_pipeline(AdaptiveBands(), SimilarityDetector())
model.fit(data.data[:1], [Events([example], reviewed=[])])

# %%
# The scores are a ranking, so they are measured with a low threshold.
X = data.data[1:]
y = [[event for event in events if event.label == example.label] for events in data.target[1:]]
EventDisplay.from_estimator(model, X[0], y[0])

ranked = model.set_params(similaritydetector__threshold=0.1).predict(X)
print(
    f"Average precision of {example.label} in synthetic scenes: {average_precision(y, ranked):.2f}"
)
plt.show()
