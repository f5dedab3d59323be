"""Sample-and-rank on a CPU, beside other engines."""
