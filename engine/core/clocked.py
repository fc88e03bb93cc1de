"""What the `me` of a party and of a cohort have in common: a name, a clock, and phases."""

import copy
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from inspect import iscoroutinefunction
from itertools import repeat
from typing import NamedTuple

from engine.core.adversary import DROP, Rewrite
from engine.core.cast import Cast
from engine.core.clock import NS_PER_S
from engine.core.codec import encode_message, encode_rows
from engine.core.state import State
from engine.core.trace import Event, Span


class Context(NamedTuple):
    """What all on one host share. Programs can reach it, so it holds no secret."""

    cast: Cast
    trace: list[Event] | None = None


class Clocked:
    __slots__ = ("_cast", "_state", "_trace", "index", "name")

    def __init__(self, context: Context, state: State, name: str, index: int) -> None:
        self.name = name
        self.index = index
        self._cast = context.cast
        self._trace = context.trace
        self._state = state

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name} at {self._state.now_ns / NS_PER_S} s>"

    @property
    def now_s(self) -> float:
        self._state.charge()
        return self._state.now_ns / NS_PER_S

    @contextmanager
    def phase(self, name: str) -> Iterator[None]:
        """Account for what happens inside under this name. An inner phase counts in both."""
        if type(name) is not str:
            raise TypeError(f"A phase's name is a str, not {name!r}.")
        state = self._state
        if any(tally.name == name for tally in state.open_phases):
            yield
            return
        state.charge()
        start_ns, _ = state.moments_ns()
        started_cpu_ns = state.used_ns()
        tallies, entered_ns = state.tallies(), state.now_ns
        tally = tallies.enter(name, start_ns, entered_ns, state.open_phases)
        state.open_phases += (tally,)
        try:
            yield
        except GeneratorExit:
            tally.is_cut = True
            raise
        finally:
            state.charge()
            tallies.leave(tally, entered_ns, state.now_ns)
            state.open_phases = tuple(other for other in state.open_phases if other is not tally)
            _, end_ns = state.moments_ns()
            tally.end_ns = max(tally.end_ns, end_ns)
            tally.cpu_ns += state.used_ns() - started_cpu_ns
            if self._trace is not None:
                self._trace.append(Span(state.ids.start, len(state.ids), name, start_ns, end_ns))

    def on_send(self, rewrite: Rewrite | None) -> None:
        """From now on, `rewrite(to, topic, payload)` gives what is sent, or `engine.DROP`.

        It is called for each receiver, with a copy of the payload. None ends that.
        """
        if rewrite is not None and (not callable(rewrite) or iscoroutinefunction(rewrite)):
            raise TypeError("on_send takes a plain function of the receiver, topic and payload.")
        self._state.rewrite = rewrite

    def _encoded_rows(
        self, receivers: Iterable[int], topic: str, rows: Iterable[object]
    ) -> Iterator[bytes | None]:
        """The message for each row, or None where `on_send` drops it."""
        messages: Iterator[bytes | None] = encode_rows(rows)
        if self._state.rewrite:
            messages = map(self._rewritten, receivers, repeat(topic), rows)
        if self._state.charges is not None:
            messages = iter(list(messages))  # The rows may be made only now, which takes time too.
            self._state.charge()
        return messages

    def _rewritten(self, receiver: int, topic: str, payload: object) -> bytes | None:
        """The message as `on_send` leaves it, or None if it is dropped."""
        assert self._state.rewrite
        payload = self._state.rewrite(self._cast.name(receiver), topic, copy.deepcopy(payload))
        return None if payload is DROP else encode_message(payload)


def check_topic(topic: object) -> None:
    if type(topic) is not str:
        raise TypeError(f"A topic is a str, not {topic!r}.")
