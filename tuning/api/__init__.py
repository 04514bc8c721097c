"""What users call: `Study`, `tune`, `load`, `Result`, and the measured landscapes."""
