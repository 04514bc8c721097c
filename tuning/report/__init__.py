"""Figures, and reports: single HTML files that work offline, with no script and no outside request."""
