import itertools

import jax
import numpy as np
import pytest
import torch

from g2gan_jax import UserError
from g2gan_jax.domains import Domains
from g2gan_jax.model.losses import Verdict, classification
from g2gan_jax.training.targets import Label, source_label, target_label

FACES = Domains(("Black", "Male", "Blond", "Brown", "Young"), attributes=True, exclusive=(("Black", "Blond", "Brown"),))
HAIR = [0, 2, 3]
KEYS = jax.random.split(jax.random.key(0), 12_000)


def test_targets_are_uniform_over_all_domains_with_the_source_among_them():
    target = target_label(Domains(("a", "b", "c")), np.tile(np.float32([1, 0, 0]), (len(KEYS), 1)), KEYS)
    assert (target.request.sum(1) == 1).all()
    assert target.request.mean(0) == pytest.approx(np.full(3, 1 / 3), abs=0.02)


def test_the_own_domain_can_be_drawn_less_often():
    target = target_label(Domains(("a", "b", "c")), np.tile(np.float32([0, 1, 0]), (len(KEYS), 1)), KEYS, 0.1)
    assert target.request.mean(0) == pytest.approx([0.45, 0.1, 0.45], abs=0.02)


def test_a_share_of_the_pictures_keeps_all_attributes_however_many_there_are():
    many = Domains(tuple(map(str, range(30))), attributes=True)
    target = target_label(many, np.ones((len(KEYS), 30), np.float32), KEYS, 0.2)
    assert (target.request == 0).all(1).mean() == pytest.approx(0.2, abs=0.02)


def test_attributes_that_a_request_leaves_out_stay_as_the_picture_has_them():
    sources = np.float32([*itertools.product((0, 1), repeat=5)] * 375)
    request, outcome = map(np.array, target_label(FACES, sources, KEYS)[:2])
    for wanted, source, actual in zip(request, sources, outcome, strict=True):
        expected = source.copy()
        if wanted[HAIR].any():
            expected[HAIR] = 0
        expected[wanted == 1], expected[wanted == -1] = 1, 0
        assert actual.tolist() == expected.tolist()
    assert np.abs(request[:, HAIR]).sum(1).max() == 1
    assert (request == 1).mean(0) == pytest.approx([1 / 6, 1 / 4, 1 / 6, 1 / 6, 1 / 4], abs=0.02)
    assert (request == -1).mean(0) == pytest.approx([0, 1 / 4, 0, 0, 1 / 4], abs=0.02)


def test_the_way_back_asks_for_the_sources_value_of_what_was_named():
    target = Label(np.float32([[1, 0, 0, 0, 1], [0, 1, 0, 1, 0], [0, 0, 0, 0, 0]]), None)
    request = source_label(FACES, np.float32([[0, 1, 1, 0, 0], [0, 0, 0, 0, 1], [1, 1, 0, 0, 0]]), target).request
    assert request.tolist() == [[0, 0, 1, 0, -1], [-1, -1, -1, -1, 0], [0, 0, 0, 0, 0]]


def test_attributes_have_a_sigmoid_each():
    logits, labels = np.random.default_rng(0).standard_normal((4, 5), np.float32), np.float32(np.tri(4, 5))
    summed = torch.nn.BCEWithLogitsLoss(reduction="sum")(torch.tensor(logits), torch.tensor(labels)).item()
    verdict = Verdict(None, logits[:, None, None])
    assert classification([verdict], labels, several=True) == pytest.approx(summed / 4, rel=1e-5)


@pytest.mark.parametrize(
    ("domains", "text", "spelling", "vector"),
    [
        (FACES, "blond+YOUNG", "Blond+Young", [0, 0, 1, 0, 1]),
        (FACES, "not_male + brown", "not_Male+Brown", [0, -1, 0, 1, 0]),
        (Domains(("c++", "Café")), "C++", "c++", [1, 0]),
        (Domains(("c++", "Café")), "cafe\N{COMBINING ACUTE ACCENT}", "Café", [0, 1]),
        (Domains(("ripe", "not_ripe"), attributes=True), "not_ripe", "not_ripe", [0, 1]),
    ],
)
def test_targets_as_users_type_them(domains, text, spelling, vector):
    name, label = domains.parse(text)
    assert (name, label.tolist()) == (spelling, vector)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("blond+brown", "contradicts"),
        ("male+not_male", "contradicts"),
        ("old", "not_Young"),
        ("not_blond", "no target"),
    ],
)
def test_impossible_requests_are_refused(text, message):
    with pytest.raises(UserError, match=message):
        FACES.parse(text)
