"""The result of an estimate: a spectrum that evaluates, plots and saves itself."""

from kforest.spectrum.atoms import tally
from kforest.spectrum.distribution import replace_unchecked
from kforest.spectrum.result import Spectrum, load_spectrum

__all__ = ["Spectrum", "load_spectrum", "replace_unchecked", "tally"]
