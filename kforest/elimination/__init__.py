"""Gaussian elimination on a graph: exactly where the fill is small, and else approximately."""
