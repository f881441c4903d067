import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from vit.deploy import budget
from vit.model.tasks import SINGLE_LABEL


def one_hot(logits):
    return logits == logits.max(axis=1, keepdims=True)


def simulate(random, count):
    """A calibrated exact model, labels drawn from it, and a noisy draft that is five times as fast."""
    exact = random.normal(0, 4, (count, 6))
    labels = (exact + random.gumbel(size=exact.shape)).argmax(axis=1)
    likely, best = SINGLE_LABEL.compute_scores(exact), one_hot(exact)
    trials = []
    for seconds, logits in ((1, exact + random.normal(0, 1.5, exact.shape)), (5, exact)):
        answers = one_hot(logits)
        risk = budget.risk(answers, best, likely)
        trials.append(budget.Trial(seconds, SINGLE_LABEL.compute_margin(logits), risk, logits.argmax(axis=1) == labels))
    return trials


def test_thresholds_keep_the_budget_on_fresh_images_and_still_save_time():
    random = np.random.default_rng(0)
    fresh, drops, times = simulate(random, 100_000), [], []
    for _ in range(20):
        answered = budget.answering(fresh, budget.fastest_thresholds(simulate(random, 800), np.ones(800, bool), 0.005))
        drops.append(fresh[1].right.mean() - budget.picked([trial.right for trial in fresh], answered).mean())
        times.append(budget.seconds(fresh, answered))
    assert np.mean(drops) > 0.001
    assert np.mean(np.array(drops) <= 0.005) >= 0.9
    assert np.mean(times) < 4.8  # the exact model takes 5


@given(st.integers(0, 1000), st.floats(0.004, 0.1))
def test_checking_images_have_no_say_in_the_thresholds(seed, allowed):
    trials, tunes = simulate(np.random.default_rng(seed), 500), np.arange(500) < 300
    before = budget.fastest_thresholds(trials, tunes, allowed)
    trials[0].risk[~tunes], trials[0].margin[~tunes] = 1, 0.5
    assert budget.fastest_thresholds(trials, tunes, allowed) == before
