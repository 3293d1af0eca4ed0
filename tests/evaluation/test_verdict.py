from g2gan_jax.evaluation.tables import Row
from g2gan_jax.evaluation.verdict import verdict


def scores(accuracies, kids, structure=0.8):
    cells = {
        t: {"accuracy_top1": a, "kid": k, "structure": structure}
        for t, a, k in zip("ab", accuracies, kids, strict=True)
    }
    overall = {"accuracy_top1": sum(accuracies) / 2, "kid": sum(kids) / 2, "pictures": 100}
    return overall | {"by_target": cells, "by_source": {"a": {"b": cells["b"]}, "b": {"a": cells["a"]}}}


def said(*seeds):
    return " ".join(verdict(Row("ours", [], [*seeds]), scores([0, 0], [50, 50]), scores([1, 1], [0, 0])))


def test_it_names_what_fails_on_average_over_the_seeds():
    text = said(scores([0.9, 0.6], [10, 70]), scores([0.9, 0.2], [10, 50]))
    assert text.startswith("65% of its translations")
    assert "overall, but not for b." in text
    assert "fails more often than not at a → b." in text


def test_a_high_accuracy_does_not_hide_a_worse_kid_or_a_lost_layout():
    text = said(scores([1, 1], [60, 60], structure=0.1))
    assert "no better than the unchanged input's" in text
    assert "layout is left in a → b, b → a." in text
