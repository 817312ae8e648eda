"""How much one SQL query may take."""

from dataclasses import dataclass

MOST_CHARACTERS = 100_000


@dataclass(slots=True)
class Limits:
    seconds: float = 30
    megabytes: int = 2_000
    rows: int = 100_000


# Only Python can change these, so a model's SQL cannot lift its own caps.
LIMITS = Limits()
