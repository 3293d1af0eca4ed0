"""Scoring a method against the real pictures: by target, by source and target, and overall."""

import collections
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from g2gan_jax.data.inventory import evenly
from g2gan_jax.evaluation import metrics
from g2gan_jax.evaluation.classifier import Classifier
from g2gan_jax.evaluation.feature_cache import real_features
from g2gan_jax.evaluation.methods import Method, Translation
from g2gan_jax.evaluation.real import RealPictures
from g2gan_jax.features.extractor import Extractor, embed
from g2gan_jax.ops.likeness import pixel_error, structure

Scores = dict[str, Any]  # As in metrics.json. A figure that cannot be had is None.
_OF_A_SET = ("fid", "kid", "inception_score", "diversity")
_OF_A_PICTURE = ("accuracy_top1", "accuracy_top5", "structure", "paired_error")
_VARIED = 32  # Of each target's translations.


class Judge:
    """What all methods are held against: the features of the real training pictures, and a classifier of them."""

    def __init__(self, real: RealPictures, network: Extractor, inception: Extractor | None) -> None:
        self._real, self._inception = real, inception
        train, test = real.train.tolist(), real.test.tolist()
        self._features = {network: real_features(real, train + test, network)}
        if inception and inception is not network:
            self._features[inception] = real_features(real, test, inception)
        known = self._features[network]
        self._references = {
            target: metrics.Features(np.stack([known[index] for index in real.reference(target)]))
            for target in real.targets
        }
        features = np.stack([known[index] for index in train])
        self._classifier = Classifier(features, real.inventory.labels[train], real.listing.domains)

    def score(self, method: Method) -> Scores:
        translations, comparisons = method.translations, {}

        def draw(i: int) -> np.ndarray:
            pixels = method.draw(translations[i])
            comparisons[i] = self._compare(translations[i], pixels)
            return pixels

        features = list(embed(list(self._features), draw, len(translations), method.name))
        return self._summarise(method, features, [comparisons[i] for i in range(len(translations))])

    def score_baseline(self, method: Method) -> Scores:
        """For a method whose stored pictures are real ones, with features that are known already."""
        features = [tuple(known[each.stored] for known in self._features.values()) for each in method.translations]
        comparisons = [self._compare(each, method.draw(each)) for each in method.translations]
        return self._summarise(method, features, comparisons)

    def _compare(self, translation: Translation, pixels: np.ndarray) -> Scores:
        real, source = self._real, translation.source
        answer = real.answers(source).get(translation.target)
        return {
            "structure": None if source is None else structure(pixels, real.pixels(source)),
            "paired_error": None if answer is None else pixel_error(pixels, real.pixels(answer)),
        }

    def _summarise(self, method: Method, features: list[tuple[np.ndarray, ...]], each: list[Scores]) -> Scores:
        domains = self._real.listing.domains
        many = len(domains.names) > 5 and not domains.attributes
        by_target = {}
        by_pair: dict[str, dict[str, list[Scores]]] = collections.defaultdict(lambda: collections.defaultdict(list))
        for target, reference in self._references.items():
            chosen = [i for i, translation in enumerate(method.translations) if translation.target == target]
            if not chosen:
                continue
            judged, of_inception = (np.stack([features[i][which] for i in chosen]) for which in (0, -1))
            for i, rank in zip(chosen, self._classifier.ranks(judged, target), strict=True):
                each[i] |= {"accuracy_top1": rank < 1, "accuracy_top5": rank < 5 if many else None}
                if source := method.translations[i].domain:
                    by_pair[source][target].append(each[i])
            generated, inception = metrics.Features(judged), self._inception
            by_target[target] = {
                "fid": metrics.fid(generated, reference),
                "kid": metrics.kid(generated, reference),
                "inception_score": inception and metrics.inception_score(inception.logits(of_inception)),
                "diversity": _diversity(method, evenly(chosen, _VARIED)),
                **means([each[i] for i in chosen], _OF_A_PICTURE),
                "pictures": len(chosen),
                "real_pictures": len(reference.values),
            }
        pairs = {
            source: {target: means(rows, _OF_A_PICTURE) | {"pictures": len(rows)} for target, rows in row.items()}
            for source, row in by_pair.items()
        }
        overall = means(list(by_target.values()), _OF_A_SET + _OF_A_PICTURE) | {"pictures": len(each)}
        missing = ", ".join(target for target in self._references if target not in by_target)
        notes = [*method.notes]
        if missing:
            notes.append(f"there are no pictures for {missing}, so its means cover fewer targets")
        return {"name": method.name, **overall, "by_target": by_target, "by_source": pairs, "notes": notes}


def _diversity(method: Method, chosen: list[int]) -> float | None:
    """How far apart two seeds' results are. Each translation has two seeds of its own."""
    if not (vary := method.vary):
        return None
    return float(np.mean([pixel_error(*(vary(method.translations[i], 2 * i + n) for n in (0, 1))) for i in chosen]))


def means(rows: Sequence[Scores], names: Iterable[str]) -> Scores:
    """Each figure's mean over the rows that have it."""
    values = {name: [row[name] for row in rows if row[name] is not None] for name in names}
    return {name: float(np.mean(known)) if known else None for name, known in values.items()}
