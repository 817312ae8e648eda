"""What the Understander makes of a question, and the checks that it must pass."""

import json
from datetime import date, timedelta
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from barb_notebook.agents.signatures import problems_in
from barb_notebook.agents.sql_route.spec import ANALYSIS_TYPES, Spec
from barb_notebook.data.dataset import Dataset
from barb_notebook.errors import BarbError
from barb_notebook.frames.reported import checked_period
from barb_notebook.frames.setting import Setting, checked_session
from barb_notebook.frames.timeframe import DAILY
from barb_notebook.sql.templates import Granularity, Template, template
from barb_notebook.wording import shortened

_FEWEST_SUGGESTIONS, _MOST_SUGGESTIONS = 2, 4
_IF_AS_ASKED = "If that is what the user asked for, set type to out_of_scope and say in response_text why."


class Intent(BaseModel):
    # A misnamed field, if ignored, would answer a different question.
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)

    type: Literal["data", "concept", "chitchat", "out_of_scope"]
    symbol: str | None = None
    period_start: date | None = None
    period_end: date | None = None  # the first date left out
    session: str | None = None
    title: str | None = None
    granularity: Granularity | None = None
    detailed_spec: str | None = None
    search_condition: str | None = None  # deprecated: stands in for a missing detailed_spec
    handoff: bool = False
    concept: str | None = None
    response_text: str | None = None
    needs_clarification: bool = False
    clarification_question: str | None = None
    suggestions: list[str] = []

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, fields: Any) -> Any:
        if not isinstance(fields, dict):
            return fields
        return {name: value for name, value in fields.items() if value is not None and str(value).strip()}

    @model_validator(mode="after")
    def _complete(self) -> "Intent":
        if self.needs_clarification:
            counted = _FEWEST_SUGGESTIONS <= len(self.suggestions) <= _MOST_SUGGESTIONS
            if not (self.clarification_question and counted and all(self.suggestions)):
                raise ValueError("a clarification needs clarification_question and two to four suggestions")
        elif self.handoff:
            return self
        elif self.type == "data":
            self._check_request()
        elif self.type == "concept" and not self.concept:
            raise ValueError("type concept needs the field concept")
        elif self.type != "concept" and not self.response_text:
            raise ValueError(f"type {self.type} needs response_text")
        return self

    def _check_request(self) -> None:
        if not (self.granularity or self.spec):
            raise ValueError("type data needs granularity, detailed_spec, handoff or a clarification")
        if self.period_start and self.period_end and self.period_end <= self.period_start:
            raise ValueError("period_end is the first date left out, so it must come after period_start")
        if self.period_end == date.min:
            raise ValueError("period_end leaves out every date")
        if self.spec and self.spec.section("Analysis Type") and not self.spec.analysis_types:
            raise ValueError(f"the Analysis Type must name some of {', '.join(ANALYSIS_TYPES)}")

    @property
    def runs_sql(self) -> bool:
        return self.type == "data" and not (self.needs_clarification or self.handoff)

    @property
    def spec(self) -> Spec | None:
        if self.detailed_spec:
            return Spec(self.detailed_spec)
        if not self.search_condition:
            return None
        rows = f" The rows are {self.granularity}." if self.granularity else ""
        return Spec(f"## Task\nFind: {self.search_condition}.{rows}\n\n## Analysis Type\nFILTER")

    @property
    def last_date(self) -> date | None:
        return self.period_end and self.period_end - timedelta(days=1)

    @property
    def period(self) -> str:
        """As Barb Script writes it, with both ends included."""
        return f"{self.period_start or ''}:{self.last_date or ''}"

    def template(self, dataset: Dataset) -> Template:
        assert self.granularity is not None
        return template(dataset, self.granularity, self.session, self.period)


def read_intent(reply: str, dataset: Dataset) -> Intent:
    """The BarbError that it raises is worded for the model to act on."""
    if (fields := json_in(reply)) is None:
        raise BarbError("the reply is not one JSON object.")
    try:
        intent = Intent.model_validate(fields)
    except ValidationError as error:
        raise BarbError(problems_in(error)) from None
    if intent.runs_sql:
        try:
            _check_against(dataset, intent)
        except BarbError as error:
            raise BarbError(f"{error} {_IF_AS_ASKED}") from None
    return intent


def json_in(reply: str) -> Any:
    """Models that ignore the reply schema tend to add a fence, a remark, or real line breaks inside text."""
    try:
        return json.loads(reply[reply.find("{") : reply.rfind("}") + 1], strict=False)
    except (ValueError, RecursionError):
        return None


def _check_against(dataset: Dataset, intent: Intent) -> None:
    loaded = dataset.instrument.symbol
    if intent.symbol and intent.symbol.casefold() != loaded.casefold():
        raise BarbError(f"The bars in use are {loaded}'s, not {shortened(intent.symbol)}'s.")
    if intent.spec is None:
        intent.template(dataset)
        return
    session = checked_session(dataset, intent.session) if intent.session else None
    checked_period(Setting(dataset, session, DAILY), intent.period)
