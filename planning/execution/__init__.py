"""Where replications run, and where their outcomes are kept: threads, Dask and the cache."""
