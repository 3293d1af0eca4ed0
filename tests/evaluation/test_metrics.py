import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.torch_features import torch_fidelity
from g2gan_jax.data.seasons import landscape
from g2gan_jax.domains import Domains
from g2gan_jax.evaluation import metrics
from g2gan_jax.evaluation.classifier import Classifier
from g2gan_jax.evaluation.metrics import Features, fid, inception_score, kid
from g2gan_jax.ops.likeness import pixel_error, structure


def cloud(seed, count, dimensions):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(count, dimensions)) @ rng.normal(size=(dimensions,) * 2) / dimensions**0.5 + rng.random()


@pytest.mark.parametrize("counts", [(300, 200), (20, 200), (5, 9), (2, 2)], ids=str)
def test_fid_equals_torch_fidelity_also_with_fewer_pictures_than_dimensions(counts):
    a, b = (cloud(seed, count, 48) for seed, count in enumerate(counts))
    statistics = (torch_fidelity.metric_fid.fid_features_to_statistics(torch.tensor(x)) for x in (a, b))
    expected = torch_fidelity.metric_fid.fid_statistics_to_metric(*statistics, False)["frechet_inception_distance"]
    assert fid(Features(a), Features(b)) == pytest.approx(expected, rel=1e-6)


def test_kid_equals_torch_fidelity(monkeypatch):
    def theirs(a, b, **subsets):
        scores = torch_fidelity.metric_kid.kid_features_to_metric(torch.tensor(a), torch.tensor(b), **subsets)
        return scores["kernel_inception_distance_mean"]

    monkeypatch.setattr(metrics, "_BLOCK", 16)
    a, b = cloud(0, 50, 48), cloud(1, 120, 48)
    assert kid(Features(a), Features(b[:50])) == pytest.approx(theirs(a, b[:50], kid_subsets=1, kid_subset_size=50))
    assert kid(Features(a), Features(b)) == pytest.approx(theirs(a, b, kid_subsets=500, kid_subset_size=50), rel=0.02)


def test_inception_score_equals_torch_fidelity():
    logits = cloud(0, 70, 30) * 4
    expected = torch_fidelity.metric_isc.isc_features_to_metric(torch.tensor(logits), splits=1)
    assert inception_score(logits) == pytest.approx(expected["inception_score_mean"])
    assert inception_score(np.eye(5) * 1e4) == pytest.approx(5)


@given(st.integers(1, 30), st.integers(1, 30), st.integers(1, 20))
def test_distances_are_finite_and_symmetric_for_any_counts(first, second, dimensions):
    a, b = Features(cloud(0, first, dimensions)), Features(cloud(1, second, dimensions))
    assert fid(a, b) == pytest.approx(fid(b, a))
    assert kid(a, b) == pytest.approx(kid(b, a))
    assert fid(a, a) == pytest.approx(0, abs=1e-9)
    assert fid(a, Features(a.values + 2)) == pytest.approx(4 * dimensions)


def test_structure_sees_shapes_and_not_colours():
    summer, winter, other = (np.asarray(landscape(*each)) for each in [(1, "summer"), (1, "winter"), (2, "summer")])
    noise = np.random.default_rng(0).integers(0, 256, summer.shape, np.uint8)
    assert structure(summer, 255 - summer[..., ::-1]) == pytest.approx(1)
    assert structure(summer, winter) > 0.5 > structure(summer, other)
    assert abs(structure(summer, noise)) < 0.1
    assert (structure(summer, summer * 0), structure(summer * 0, summer * 0 + 9)) == pytest.approx((0, 1))
    assert pixel_error(summer * 0, summer * 0 + 255) == 255


def test_the_classifier_ranks_domains_and_gives_a_rare_one_its_due():
    rng = np.random.default_rng(0)
    classes = np.repeat([0, 1, 2], [1000, 20, 1000])
    classifier = Classifier(
        2 * classes[:, None] + rng.normal(size=(2020, 1)), np.eye(3)[classes], Domains(tuple("abc"))
    )
    probes = np.array([[-1.0], [2.0], [5.0]])
    assert classifier.ranks(probes, "b").tolist() == [1, 0, 1]
    assert classifier.ranks(probes[::2], "a").tolist() == [0, 2]


def test_the_classifier_judges_each_attribute_on_and_off():
    features = np.random.default_rng(0).normal(size=(200, 2))
    classifier = Classifier(features, features > 0, Domains(("x", "y"), attributes=True))
    ranks = {target: classifier.ranks(np.array([[2.0, -2.0]]), target)[0] for target in ("x", "y", "not_x", "not_y")}
    assert ranks == {"x": 0, "y": 1, "not_x": 1, "not_y": 0}
