"""What a report says of a profile."""
