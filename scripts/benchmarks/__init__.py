"""The benchmarks, a file for each topic. `bench.py` runs them."""
