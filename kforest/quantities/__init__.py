"""Moments, traces and determinants, read straight from forests."""
