"""The judge of classification accuracy: logistic regression on the features of real training pictures."""

import numpy as np

from g2gan_jax.domains import Domains


class Classifier:
    """One softmax over the domains, or a sigmoid for each attribute. Every class weighs the same, whatever its size."""

    def __init__(self, features: np.ndarray, labels: np.ndarray, domains: Domains) -> None:
        """`labels` is (N, m), true where a picture has the domain or the attribute."""
        # Imported here, since that takes a second and training starts without it.
        from sklearn.linear_model import LogisticRegression
        from sklearn.pipeline import make_pipeline
        from sklearn.preprocessing import StandardScaler

        self._domains = domains
        questions = enumerate(labels.T) if domains.attributes else [(0, labels.argmax(1))]
        self._models = {
            index: make_pipeline(StandardScaler(), LogisticRegression(class_weight="balanced", max_iter=2000)).fit(
                features, classes
            )
            for index, classes in questions
            if len(np.unique(classes)) > 1
        }

    def ranks(self, features: np.ndarray, target: str) -> np.ndarray:
        """For each picture, the target's place among the classifier's answers: 0 where it is the first."""
        index, sign = self._domains.targets()[target]
        model, wanted = (self._models[index], int(sign > 0)) if self._domains.attributes else (self._models[0], index)
        scores = model.decision_function(features)
        scores = np.stack([-scores, scores], 1) if scores.ndim == 1 else scores
        return (np.argsort(-scores, 1, stable=True) == wanted).argmax(1)
