"""Outcomes in, figures out: loads, statistics and verdicts."""
