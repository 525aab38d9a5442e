"""The pages under /benchmarks/."""
