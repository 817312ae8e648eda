"""The Understander's instructions for the SQL agent: Markdown, any section of which may be missing."""

import re
from dataclasses import dataclass

ANALYSIS_TYPES = (
    "FILTER",
    "AGGREGATE",
    "EVENT",
    "DISTRIBUTION",
    "COMPARE",
    "CORRELATE",
    "PATTERN",
    "TIMESERIES",
)
_COLUMNS_LINE = re.compile(r"^[\s*-]*columns[\s*]*:(.*)$", re.IGNORECASE | re.MULTILINE)
_ASIDE = re.compile(r"\([^()]*\)")


@dataclass(frozen=True)
class Spec:
    text: str

    def section(self, heading: str) -> str:
        pattern = rf"^#+[ \t]*{heading}\b:?(.*?)(?=^#|\Z)"
        found = re.search(pattern, self.text, re.IGNORECASE | re.MULTILINE | re.DOTALL)
        return found[1].strip() if found else ""

    @property
    def analysis_types(self) -> list[str]:
        words = re.findall(r"[A-Z]+", self.section("Analysis Type").upper())
        return [word for word in dict.fromkeys(words) if word in ANALYSIS_TYPES]

    @property
    def columns(self) -> list[str]:
        """The expected columns that are given as names. A description in words cannot be checked."""
        line = _COLUMNS_LINE.search(self.section("Expected Result"))
        items = _ASIDE.sub("", line[1]).split(",") if line else []
        return [name for item in items if (name := item.strip(" \t\r`*'\"[].")).isidentifier()]
