"""What a passage is, and the texts in which passages are looked for."""

from typing import NamedTuple

from msgspec import Struct

from tasks.rules.units import Time

PASSAGE = 16  # words in a row
SHORTEST = 8  # words of an artifact that is a passage as a whole
MOST_PRODUCERS = 10  # A passage that more tasks produced is boilerplate.
MOST_TEXT = 16 * 2**20  # characters of one task's input, and of its output, that are compared

# Kinds of decision on the task that quotes. The subject is `review.about` the task that is quoted.
DISMISS = "dismiss-quote"  # an empty value undoes it
QUOTE = "quote"  # keeps a quote whose text is erased
KEPT_QUOTE = "quote-"  # begins the id of such a decision's event


class Prompt(NamedTuple):
    """One user message."""

    text: str
    earliest: Time
    latest: Time


class Fragment(Struct, gc=False):
    """A chunk of an artifact, or one thing that a task said."""

    text: str
    earliest: Time
    latest: Time


class Version(NamedTuple):
    """An artifact from one replacement to the next, or all that a task said."""

    artifact_id: str
    fragments: list[Fragment]
    replaced: bool = False

    @property
    def text(self) -> str:
        return "".join([fragment.text for fragment in self.fragments])


Span = tuple[int, int]  # the positions of a first word, and of the word after the last


class Quote(NamedTuple):
    """The parts of a task's input that match one other task's output."""

    spans: list[Span]  # in order, and none touches the next
    artifacts: dict[str, Time]  # when each was first quoted
    shared: bool = False  # another task accounts for exactly the same words
