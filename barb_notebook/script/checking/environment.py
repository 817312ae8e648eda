"""What checking one expression can see: the names that its step knows, and the text that it stands in."""

import re
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import count
from typing import NamedTuple

from barb_notebook.engine.kinds import Kind
from barb_notebook.errors import BarbError
from barb_notebook.frames.setting import Setting
from barb_notebook.results.table import column_kinds
from barb_notebook.results.units import Unit
from barb_notebook.script.checking.literals import Variables
from barb_notebook.script.checking.operators import Operations
from barb_notebook.script.checking.remembering import Memory
from barb_notebook.script.checking.reuse import looking_at_bars, symbols_in_sight
from barb_notebook.script.graph import BROKEN, Graph, Node
from barb_notebook.script.laws import usual_for
from barb_notebook.script.parsing import syntax
from barb_notebook.script.parsing.problems import Mistake, Problems
from barb_notebook.script.registry import reread_definitions
from barb_notebook.script.scope import Scope

_MARKED = re.compile(r"`[^`]*`")


class Environment(ABC):
    """One step's names, and the graph that its expressions join. Mistakes go to `problems`.

    `causal` refuses whatever looks ahead. `earlier` holds the columns that the step before returned,
    and `on_bars` says whether its rows are still bars rather than groups. `place` tells the steps of one
    question apart.
    """

    def __init__(
        self,
        setting: Setting,
        variables: Variables,
        problems: Problems,
        causal: bool = False,
        earlier: Mapping[str, Node] | None = None,
        on_bars: bool = True,
        depth: int = 0,
        place: str = "",
        is_pooled: bool = False,
    ) -> None:
        self._setting, self.variables, self.problems = setting, variables, problems
        self.causal, self.on_bars, self.depth, self.place = causal, on_bars, depth, place
        self.is_pooled = is_pooled
        self.timeframe, self.instrument = setting.timeframe, setting.instrument.unnamed
        self.has_minutes = setting.dataset.intraday is not None
        _, self.symbols = symbols_in_sight(setting)
        if not depth:
            reread_definitions()
        self.graph = Graph()
        self.operations = Operations(self.graph, setting.instrument.zone, setting.instrument.day_start)
        self.definitions: dict[str, str] = {}
        self.hidden: dict[str, Node] = {}  # what the map's names meant before it
        self.contexts: dict[Hashable, Environment] = {}
        kinds = column_kinds(setting.timeframe) | dict.fromkeys(setting.extras, Kind.NUMBER)
        made = {name: _earlier_column(name, node) for name, node in (earlier or {}).items()}
        # Functions such as range() read these, even where map gives `high` another meaning.
        if on_bars:
            prices = setting.jumps.own_prices
            self.bar_columns = {name: _bar_column(name, kind, name in prices) for name, kind in kinds.items()}
        else:
            self.bar_columns = {name: node for name, node in made.items() if node.kind is kinds.get(name)}
        self.names = self.bar_columns | made

    @property
    def setting(self) -> Setting:
        """Reading it keeps the question from being reused. The facts copied from it above do not."""
        looking_at_bars()
        return self._setting

    def forget_map(self) -> None:
        """On other bars too. A sweep defines the same names again for each of its values."""
        self.names = {name: node for name, node in self.names.items() if name not in self.definitions}
        self.names |= self.hidden
        self.definitions, self.hidden = {}, {}
        for context in self.contexts.values():
            context.forget_map()

    @abstractmethod
    def node_of(self, expression: "Expression", tree: syntax.Tree, per_group: bool) -> Node:
        """A part of the expression, checked."""

    @abstractmethod
    def take_names(self, tree: syntax.Tree, outer: "Environment") -> None:
        """Define here those of the outer step's map names that the tree uses."""


@dataclass
class Expression:
    """One piece of text being checked."""

    checker: Environment
    source: str
    names: Mapping[str, Node]
    shown: Mapping[str, str] = field(default_factory=dict)  # how a formula's arguments were written
    mistakes: list[Mistake] = field(default_factory=list)
    built_in: bool = False  # it is Barb's own text, whose words a user's cannot displace
    keys: tuple[Node, ...] = ()  # the `by=` of the formula that this is the body of
    inside: tuple["Use", ...] = ()  # the definitions that are being spelled out, outermost first
    arguments: Mapping[str, "Argument"] = field(default_factory=dict)  # those of the innermost
    memory: Memory | None = None  # while something that may read its own earlier values is being checked
    expansions: Iterator[int] = field(default_factory=count)

    def text(self, start: int, stop: int) -> str:
        text = self.source[start:stop]
        return _MARKED.sub(lambda name: self.shown.get(name[0], name[0]), text) if self.shown else text

    def as_operand(self, tree: syntax.Tree) -> str:
        text = self.text(tree.start, tree.stop)
        return f"({text})" if isinstance(tree, syntax.Chain | syntax.Unary) else text

    def on_bars_of(self, checker: Environment, tree: syntax.Tree) -> "Expression":
        """This text, ready for a part of it to be checked on those bars."""
        if checker is self.checker:
            return self
        if self.built_in or self.inside:
            return replace(self, checker=checker, names=checker.bar_columns, keys=(), memory=None)
        checker.take_names(tree, self.checker)
        return replace(self, checker=checker, names=checker.names, keys=(), memory=None)

    def record(self, error: BarbError, position: int) -> None:
        self.mistakes.append(error if isinstance(error, Mistake) else Mistake(str(error), position))

    def node(self, tree: syntax.Tree, per_group: bool = False) -> Node:
        try:
            return self.checker.node_of(self, tree, per_group)
        except BarbError as error:
            self.record(error, tree.start)
            return BROKEN


class Use(NamedTuple):
    """One use of a definition."""

    name: str
    text: str
    shown: Mapping[str, str]
    memory: Memory


@dataclass
class Argument:
    tree: syntax.Tree
    written_in: Expression
    _nodes: dict[Hashable, Node] = field(default_factory=dict)

    def node(self, checker: Environment, per_group: bool) -> Node:
        if (checker, per_group) not in self._nodes:
            there = self.written_in.on_bars_of(checker, self.tree)
            self._nodes[checker, per_group] = there.node(self.tree, per_group)
        return self._nodes[checker, per_group]


def _bar_column(name: str, kind: Kind, is_own_price: bool) -> Node:
    stated = usual_for(Unit.PRICE) if is_own_price else None
    return Node(name, kind, partial(Scope.bar_column, name=name), stated=stated)


def _earlier_column(name: str, made_by: Node) -> Node:
    if made_by is BROKEN:
        return BROKEN
    return Node(
        name,
        made_by.kind,
        lambda scope: scope.columns[name].values,
        labels=made_by.labels,
        made_by=made_by,
    )
