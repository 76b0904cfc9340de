"""What every other folder may use: the errors, checks on arguments, and optional packages."""
