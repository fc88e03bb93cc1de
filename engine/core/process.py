"""A process: the coroutine of one party or cohort, with its mailbox."""

from collections.abc import Coroutine
from typing import Any

from engine.core.clocked import Clocked
from engine.core.columns import Block
from engine.core.links import Links
from engine.core.mailbox import Mailbox
from engine.core.requests import Offer, Request, Selector
from engine.core.state import State


class Process:
    __slots__ = (
        "blocks", "coroutine", "error", "has_returned", "ids", "is_due", "is_waiting", "leader",
        "links", "mailbox", "me", "offer", "request", "sends", "started_ns", "state", "timeouts",
    )  # fmt: skip

    def __init__(self, me: Clocked, state: State) -> None:
        self.me = me
        self.state = state
        self.ids = state.ids
        self.leader = state.ids.start
        """The party, or the first device of the cohort. A process is known by this number."""
        self.mailbox = Mailbox()
        self.blocks: dict[str, dict[int, list[Block]]] | None = None
        """Its unread mail in columns, by topic and by the leader of the sender."""
        self.offer: Offer | None = None
        """The rows that it is reading."""
        self.links: Links | None = None
        self.coroutine: Coroutine[Any, Any, object] | None = None
        self.request: Request | None = None
        """What it asked for last, and has not been given."""
        self.error: BaseException | None = None
        self.started_ns = self.sends = 0
        """When its program last started, and how many messages it has tried to send since."""
        self.is_waiting = self.has_returned = False
        self.is_due = False
        """Whether the scheduler has just woken it."""
        self.timeouts: dict[int | None, tuple[Selector, int]] | None = None
        """By sender, the waits that timed out, and their last deadline. None is for `next`."""

    def abandon(self) -> None:
        """Stop its program, if that is still running."""
        if (coroutine := self.coroutine) is not None:
            self.coroutine = None
            self.state.abandon(coroutine)
