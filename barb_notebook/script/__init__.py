"""Barb Script: text is parsed, checked into a typed graph, then run on arrays."""
