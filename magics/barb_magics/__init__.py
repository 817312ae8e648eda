"""Cell text in, one API call, one card out."""

from barb_magics.extension import register

__all__ = ["register"]
