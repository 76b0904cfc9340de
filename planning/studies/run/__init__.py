"""One scenario, judged against its goals."""
