"""Many symbols' bars laid end to end, and a query run on them all in one pass with by=symbol."""
