"""The mean of many samples and its covariance, in constant memory."""

import numpy as np

from kforest._support.typing import FloatArray


class RunningMean:
    """Pools batches of samples, with the covariance along their last axis (Chan et al. 1979)."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self.count = 0
        self.mean: FloatArray = np.zeros(shape)
        self._scatter: FloatArray = np.zeros((*shape, shape[-1]))

    def add(self, samples: FloatArray) -> None:
        """Take in `samples`, stacked along a first axis."""
        mean = samples.mean(axis=0)
        centred, shift = samples - mean, mean - self.mean
        share = len(samples) / (self.count + len(samples))
        self._scatter += np.einsum("s...k,s...l->...kl", centred, centred)
        self._scatter += self.count * share * shift[..., :, None] * shift[..., None, :]
        self.mean += share * shift
        self.count += len(samples)

    @property
    def covariance(self) -> FloatArray:
        """That of the mean. It takes two samples."""
        return self._scatter / (self.count * (self.count - 1))
