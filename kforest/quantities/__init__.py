"""Moments, traces, determinants and resistances, which need no fitted spectrum."""
