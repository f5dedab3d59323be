"""The site under a crowd: `python -m benchmarks.load --help`."""
