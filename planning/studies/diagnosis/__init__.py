"""Why a scenario misses its goal, and what cures it, found by simulating changes to it."""
