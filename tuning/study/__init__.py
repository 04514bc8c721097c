"""The study, which alone owns seeds, budget and disk, and the loop that runs it."""
