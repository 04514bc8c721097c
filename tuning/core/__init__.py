"""What a study knows: its settings, its tests, and how its vectors compare."""
