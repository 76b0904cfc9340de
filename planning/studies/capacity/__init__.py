"""The largest load that meets the goals."""
