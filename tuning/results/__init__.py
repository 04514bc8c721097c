"""What a study has found: its winner, the estimates, and their words and tables."""
