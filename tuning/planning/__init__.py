"""What a study does next. Every decision follows from its history alone, which is why a study resumes."""
