"""Statistical tests that several test files share.

Each answers True or False, so a test can also show that a wrong law is rejected. A true claim is
rejected with a chance of about `FALSE_ALARM` per call, and the samples are seeded.
"""

from collections import Counter

import numpy as np
from scipy import stats

FALSE_ALARM = 1e-6
MIN_EXPECTED = 20  # rarer outcomes are pooled, which keeps the chi-square tail accurate


def follows_law(samples, weights):
    """Pearson's test of hashable `samples` against a dict of weights, which it normalises."""
    counts = Counter(samples)
    if any(weights.get(outcome, 0) <= 0 for outcome in counts):
        return False
    outcomes = sorted(weights, key=weights.get)
    observed = np.array([counts[outcome] for outcome in outcomes])
    expected = np.array([weights[outcome] for outcome in outcomes], float)
    expected *= observed.sum() / expected.sum()

    starts, pooled = [0], 0
    for i, share in enumerate(expected[:-1]):
        pooled += share
        if pooled >= MIN_EXPECTED:
            starts.append(i + 1)
            pooled = 0
    if len(starts) == 1:
        return True
    test = stats.chisquare(np.add.reduceat(observed, starts), np.add.reduceat(expected, starts))
    return bool(test.pvalue > FALSE_ALARM)


def within_error(estimate, stderr, truth):
    """Whether all estimates are near the truth, by a normal test with Bonferroni's correction."""
    error = np.abs(np.asarray(estimate) - truth)
    z = stats.norm.isf(FALSE_ALARM / (2 * error.size))
    return bool(np.all(error <= z * np.asarray(stderr) + 1e-9 * np.abs(truth)))


def has_mean(samples, truth):
    """Whether `samples`, stacked along a first axis, have the mean `truth`."""
    samples = np.asarray(samples, float)
    stderr = samples.std(axis=0, ddof=1) / np.sqrt(len(samples))
    return within_error(samples.mean(axis=0), stderr, truth)


def has_variance(samples, truth):
    """Whether `samples`, stacked along a first axis, have the variance `truth`."""
    samples = np.asarray(samples, float)
    squares = (samples - samples.mean(axis=0)) ** 2
    return has_mean(squares * len(samples) / (len(samples) - 1), truth)


def is_calibrated(errors, stderrs):
    """Over 300 runs or more, the limits are above 5 standard deviations of this statistic."""
    return 0.75 < np.sqrt(np.mean(np.square(errors / stderrs))) < 1.25
