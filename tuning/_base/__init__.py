"""What every layer uses: errors, checks on arguments, the record of a test, text and files."""
