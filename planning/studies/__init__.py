"""The questions that a scenario answers, each with its result and its blocks."""
