"""Plumbing: atomic files, threads, progress and optional imports."""
