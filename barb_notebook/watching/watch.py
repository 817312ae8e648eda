"""One round of a watch: update, run, and send what is new."""

import datetime
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from barb_notebook.errors import message_of
from barb_notebook.runtime import read_text
from barb_notebook.studies import Host, run_script
from barb_notebook.watching.notifying import Notifier
from barb_notebook.watching.orders import post_orders
from barb_notebook.watching.outbox import Alert, Outbox
from barb_notebook.watching.rows import post_rows
from barb_notebook.watching.source import Source
from barb_notebook.wording import by_cause, counted, listed
from barb_notebook.workspace import Workspace

_MOST_CAUSES = 5


class Watch:
    def __init__(
        self,
        file: Path,
        params: Mapping[str, Any],
        symbol: str,
        workspace: Workspace,
        host: Host,
        notifier: Notifier,
    ) -> None:
        self._file, self._params, self._workspace, self._host = file, params, workspace, host
        self._notifier = notifier
        identity = [os.path.realpath(file), os.path.realpath(workspace.store.root), symbol.upper(), params]
        self._outbox = Outbox(identity, len(notifier))
        self.looked_at: str | None = None  # what the last good run was about

    def close(self) -> None:
        self._outbox.close()

    def check(self, max_cost: float | None = None) -> list[str]:
        """Gives what went wrong. That is sent too, so that silence means no signal."""
        problems = {
            "The update failed": _causes(lambda: self._workspace.store.update(max_cost=max_cost).failures),
            "The run failed": _causes(self._run),
        }
        with self._outbox.all_or_nothing():
            for what, causes in problems.items():
                self._post_failure(what, causes)
        return [f"{what}. {_said(causes)}" for what, causes in problems.items() if causes] + self._send()

    def _run(self) -> Mapping[str, str]:
        text = read_text(self._file)
        result = run_script(text, self._params, self._host)
        source = Source(self._file.stem, text, self._params, result, self._workspace.market)
        post = post_orders if source.fields.keys() & {"strategy", "portfolio"} else post_rows
        with self._outbox.all_or_nothing():
            # A new or edited file starts from now, so that its whole history is not sent.
            if is_first := self._outbox.mark("version") != source.version:
                self._outbox.set_mark("version", source.version)
                self._outbox.set_mark("since", source.recent_date)
            post(self._outbox, source, self._outbox.mark("since"), is_first)
        self.looked_at = str(result.context)
        return result.failures

    def _post_failure(self, what: str, causes: Mapping[str, str]) -> None:
        """Once a day while the same symbols fail, and once when they no longer do."""
        name, today = self._file.stem, datetime.date.today()
        was_failing = self._outbox.reported(what) - {"mended"}
        if causes:
            news = [Alert(f"{today} {sorted(causes)}", f"{name}: {what.lower()}", _said(causes))]
        else:
            title = f"{name}: {what.lower().replace('failed', 'works again')}"
            news = [Alert("mended", title, "Alerts are being looked for as usual.")] if was_failing else []
        self._outbox.post_standing(what, news)

    def _send(self) -> list[str]:
        """An address that fails is left until the next round, so that its alerts keep their order."""
        waiting: dict[int, int] = {}
        for number, place, title, body in self._outbox.unsent():
            if place not in waiting and self._notifier.send(place, title, body):
                self._outbox.sent(number)
            else:
                waiting[place] = waiting.get(place, 0) + 1
        return [
            f"Notification address {place + 1} did not take {counted(count, 'alert')}. Barb will try again."
            for place, count in waiting.items()
        ]


def _causes(step: Any) -> Mapping[str, str]:
    """Why each symbol failed, or under "" why the whole step did. Nothing may end a watch unreported."""
    try:
        return step()
    except Exception as error:
        return {"": message_of(error)}


def _said(causes: Mapping[str, str]) -> str:
    lines = [f"{listed(names)}: {cause}".removeprefix(": ") for cause, names in by_cause(causes).items()]
    return "\n".join(lines[:_MOST_CAUSES] + ["Others failed too."] * (len(lines) > _MOST_CAUSES))
