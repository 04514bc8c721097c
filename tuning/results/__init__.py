"""What a study found, and how it is shown."""
