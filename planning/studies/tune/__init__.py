"""`tune`: the settings that give the most capacity, or the lowest p99."""
