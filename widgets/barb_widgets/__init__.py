"""Results in, cards and figures out."""
