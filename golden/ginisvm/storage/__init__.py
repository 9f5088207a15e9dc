"""Model files: versioned, checked on loading, and free of pickle."""
