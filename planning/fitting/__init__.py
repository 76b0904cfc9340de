"""Fitting a scenario's values to end-to-end measurements."""
