"""What the benchmarks share: the command line, timing, tables and data."""
