"""Statistical models. They work on arrays, and know nothing of studies."""
