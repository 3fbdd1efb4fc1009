"""One update and a fresh prediction, beside refitting scikit-learn's PCA and LDA."""

from harness import Targets, start, timed

start(__doc__, threads=2, data=False)

import numpy as np
import plain

from atrophia.methods import OnlineLDA

targets, random, y = Targets(), np.random.default_rng(0), np.arange(100_020) % 2
X = random.normal(size=(len(y), 700)) / np.sqrt(np.arange(1, 701)) + 0.05 * y[:, None]
times = {}
for people in (1000, 100_000):
    model = OnlineLDA(40).fit(X[:people], y[:people])
    steps = (
        timed(lambda n, m: m.partial_fit(X[[n]], y[[n]]).predict(X[:1]), n, model)[1]
        for n in range(people, people + 20)
    )
    times[people] = np.median(list(steps))
    targets.at_most(f"at {people:,} people, ms", 1000 * times[people], 100)
refit = min(timed(plain.pca_then_lda, X, y, 40)[1] for _ in range(2))
targets.at_least(f"times faster than a refit of {refit:.2f} s", refit / times[100_000], 20)
batch = OnlineLDA(40).fit(X, y).decision_function(X[:1000])
targets.at_most(
    "difference from the batch fit", np.abs(model.decision_function(X[:1000]) - batch).max(), 1e-8
)
targets.finish()
