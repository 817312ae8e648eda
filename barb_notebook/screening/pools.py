"""A query whose later steps see every symbol's rows as one table."""

from dataclasses import replace

from barb_notebook.frames.setting import FindDataset
from barb_notebook.market import Market
from barb_notebook.screening.combining import Answers, common_context, common_notes
from barb_notebook.screening.rows import NotesBySymbol, RowsQuestion, owners_of, stacked_columns
from barb_notebook.script import Query, QueryResult
from barb_notebook.script.for_screens import pooled_plan


class PooledResult(QueryResult):
    """`failures` says why each symbol that is missing from the pool failed."""

    def __init__(
        self, as_written: Query, question: RowsQuestion, answers: Answers, find: FindDataset
    ) -> None:
        jumps = {symbol: part.jumps for symbol, part in answers.parts.items() if part.jumps is not None}
        asked = answers.rounds[next(iter(jumps or answers.parts))]
        with asked.in_force():
            plan = replace(question.plan(Market(find(asked.symbol), find)), query=as_written)
        codes = [code for code, symbol in enumerate(asked.symbols) if symbol in answers.parts]
        parts = [answers.parts[asked.symbols[code]] for code in codes]
        owners, context = owners_of(parts, codes), common_context(answers)
        super().__init__(pooled_plan(plan, stacked_columns(parts), owners, asked.symbols, context, jumps))
        self.notes[:0] = common_notes(answers)
        self.symbols = list(answers.parts)
        self.failures = answers.failures
        self.notes_by_symbol = NotesBySymbol(question, answers.parts, find, answers.rounds)
