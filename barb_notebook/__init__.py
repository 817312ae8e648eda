"""Barb Notebook: question OHLCV bars in a small language or in plain words."""

from barb_notebook.errors import BarbError

__all__ = ["BarbError"]
