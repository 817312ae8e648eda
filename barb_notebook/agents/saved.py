"""Finished turns on disk. Only the model's replies are kept: a replay runs the tools again."""

import hashlib
import json
import os
import uuid
from dataclasses import asdict, dataclass
from datetime import date
from pathlib import Path
from typing import Any

from barb_notebook.agents.messages import Json, Reply, ToolCall
from barb_notebook.agents.providers.endpoint import Access, Endpoint
from barb_notebook.agents.trace import Trace
from barb_notebook.agents.usage import Usage
from barb_notebook.errors import BarbError

FOLDER = Path(".barb", "answers")
VERSION = 1


@dataclass(frozen=True)
class SavedTurn:
    question: str
    asked_on: date
    compact: bool
    replies: list[tuple[str, Reply]]  # each with the name of its stage
    outputs: str  # a digest of what the tools told the model


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()


def outputs_digest(trace: Trace) -> str:
    return digest([run.output for run in trace.tools])


@dataclass(frozen=True)
class Slot:
    """The file for one question, in one conversation, on one set of bars, from one model."""

    folder: Path
    key: str
    endpoint: Endpoint

    @property
    def _path(self) -> Path:
        # Any server can answer to any model's name, so its answers are kept apart from the provider's own.
        model = digest([self.endpoint.model, bool(self.endpoint.base_url)])
        return self.folder / f"{self.key[:32]}-{model[:8]}.json"

    def load(self, any_model: bool) -> SavedTurn | None:
        """None when there is no file, or only a damaged one."""
        others = sorted(self.folder.glob(f"{self.key[:32]}-*.json"), key=_age) if any_model else []
        return next(filter(None, map(_read, [self._path, *others])), None)

    def save(self, turn: SavedTurn, access: Access) -> None:
        fields = {**asdict(turn), "asked_on": turn.asked_on.isoformat()}
        content = json.loads(access.without_keys(json.dumps(fields)))
        text = json.dumps({"version": VERSION, "checksum": digest(content), "turn": content}, indent=1)
        self.folder.mkdir(parents=True, exist_ok=True)
        unfinished = self.folder / f"{uuid.uuid4().hex}.tmp"
        try:
            unfinished.write_text(text, encoding="utf-8")
            os.replace(unfinished, self._path)
        finally:
            unfinished.unlink(missing_ok=True)


def _age(path: Path) -> float:
    return -path.lstat().st_mtime


def _read(path: Path) -> SavedTurn | None:
    try:
        stored = json.loads(path.read_bytes())
        if stored["version"] > VERSION:
            raise BarbError(
                f"{path} was saved by a newer Barb Notebook. Upgrade to replay it, or ask anew with --fresh."
            )
        turn = stored["turn"]
        if stored["checksum"] != digest(turn):
            return None
        replies = [(stage, _reply(reply)) for stage, reply in turn["replies"]]
        asked_on = date.fromisoformat(turn["asked_on"])
        return SavedTurn(turn["question"], asked_on, turn["compact"], replies, turn["outputs"])
    except (OSError, ValueError, LookupError, TypeError, RecursionError):
        return None


def _reply(fields: Json) -> Reply:
    nested: Json = {
        "calls": tuple(ToolCall(**call) for call in fields["calls"]),
        "usage": Usage(**fields["usage"]),
        "native": tuple(fields["native"]),
    }
    return Reply(**(fields | nested))
