"""The rows that folding produces."""

from typing import NamedTuple

from tasks.rules.content import Part
from tasks.rules.events import Effect, Message
from tasks.rules.task import Link, ModelCall
from tasks.rules.units import Money, Time


class Charge(NamedTuple):
    step: int
    start: Time
    at: Time
    currency: str
    amount: Money | None  # None: tokens with no price
    input: int
    output: int
    unpriced: int
    model: str  # as the agent named it
    origin: str  # the convention that it was read from
    priced_by: str  # "operator" or "library"; "total" if the agent's running total pays; "" for its own amount
    priced_as: str  # the model that the price is for


class Piece(NamedTuple):
    step: int
    at: Time
    earliest: Time | None  # set if it came in a snapshot
    artifact: int
    replaces: bool  # the artifact's content starts anew here
    part: Part


class SeenMessage(NamedTuple):
    """A message, as its task first showed it."""

    step: int
    at: Time
    earliest: Time | None  # when it may have been sent; None: at `at`
    latest: Time | None
    said: bool
    message: Message


class Trail:
    """New rows from folding, waiting to be saved. They are separate so that a Task does not grow with its chunks."""

    __slots__ = (
        "calls",
        "charges",
        "effects",
        "large",
        "links",
        "messages",
        "names",
        "notable",
        "pieces",
        "spent",
        "text",
        "warns",
    )

    def __init__(self) -> None:
        self.charges: list[Charge] = []
        self.calls: list[tuple[int, ModelCall]] = []  # each as it begins, and when its standing changes
        self.pieces: list[Piece] = []
        self.messages: list[SeenMessage] = []
        self.names: list[tuple[int, str]] = []  # of artifacts, as they appear
        self.effects: list[tuple[int, Time, Effect]] = []
        self.links: dict[int, Link] = {}
        self.notable = False  # warnings or checks may have changed
        self.warns = False  # warnings may have, even if the task's `Node` and edges have not
        self.spent = False  # spend was reported
        self.large = False  # a large artifact changed
        self.text = False  # its input or output may have changed
