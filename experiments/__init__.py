"""Benchmark runs, their results, and rankings made with their strategies."""
