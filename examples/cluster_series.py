"""The model alone: cluster any table of time series, as with any scikit-learn clusterer."""

import numpy as np
from sklearn.metrics import adjusted_rand_score

from clusterpick.models import TCNDeepClustering

rng = np.random.default_rng(0)
group = np.arange(40) % 5
series = rng.normal(size=(5, 250))[group] + rng.normal(size=(40, 250))  # (series, days)

labels = TCNDeepClustering(n_clusters=5, random_state=0).fit_predict(series)
print(f"Agreement with the planted groups: {adjusted_rand_score(group, labels):.2f}")
