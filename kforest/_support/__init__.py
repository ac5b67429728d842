"""Plumbing that knows nothing of graphs: memory, files, threads and optional imports."""
