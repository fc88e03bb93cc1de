"""All that one party knew: its inputs, its own randomness, and what it received."""

import math
import pickle
import re
from collections import deque
from collections.abc import Coroutine, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from engine.core.adversary import AdversaryResult, Program
from engine.core.cast import Cast
from engine.core.clock import NEVER, NS_PER_S
from engine.core.clocked import Context
from engine.core.codec import decode
from engine.core.cpu import Charges, CpuMeter
from engine.core.packets import Observed
from engine.core.party import Party, Received
from engine.core.phases import PhaseBook
from engine.core.process import Process
from engine.core.requests import (
    Channel,
    Choice,
    Letter,
    Receive,
    ReceiveRows,
    Select,
    Send,
    SendRows,
    Survey,
)
from engine.core.state import PartyState
from engine.util.errors import Timeout


class Life(NamedTuple):
    """How long a party lasted, and what its computing took."""

    stops_after_ns: int
    """The end of the play for a service, and `NEVER` for other parties."""
    charges: bytes | None
    slowdown: float


@dataclass(frozen=True, eq=False, repr=False)
class View:
    """What an auditor is given for each party that was watched."""

    name: str
    _cast: Cast
    _key: bytes
    _cheats: Sequence[str]
    _program: Program
    _inputs: tuple[bytes, bytes]
    """Those of its whole crowd, and its own."""
    _observed: Observed
    _life: Life

    @cached_property
    def inputs(self) -> dict[str, Any]:
        """As the party was given them."""
        return self._fresh_inputs()

    def received(self, topics: str = ".*") -> Iterator[Received]:
        """What came on the topics that match, read or not: by sender, by topic, then in order."""
        for (_, sender, topic), letters in sorted(self._observed.mail.items()):
            if not re.fullmatch(topics, topic, re.DOTALL):
                continue
            name = self._cast.name(sender)
            for arrival_ns, _, data in letters:
                yield Received(name, topic, arrival_ns / NS_PER_S, len(data), decode(bytes(data)))

    def replay(self, program: Program | None = None, /, **inputs: object) -> Any:
        """What the party's program returns when it is run again on this view.

        Another `program`, with inputs of its own, stands in the party's place: it draws the same
        randomness and gets the same mail, and can keep what the party threw away. Nothing is sent.
        The party's own program crashes and restarts as it did. None if it never returned.
        """
        process, choices = self._make_process(), deque(self._observed.choices)
        me, state = process.me, process.state
        assert isinstance(state, PartyState)
        if program:
            return self._run(program(me, **inputs), process, choices, math.inf, NEVER)
        # A life for each crash, and a last one that no crash cuts short.
        for sends, restart_ns in [*self._observed.crashes, (math.inf, None)]:
            coroutine = self._program(me, **self._fresh_inputs())
            result = self._run(coroutine, process, choices, sends, self._life.stops_after_ns)
            if restart_ns is None:
                break
            state.restart(restart_ns)
            process.mailbox.remove_before(restart_ns)
        return result.returned if isinstance(result, AdversaryResult) else result

    def _run(
        self,
        coroutine: Coroutine[Any, Any, object],
        process: Process,
        choices: deque[Channel],
        sends_left: float,
        last_ns: int,
    ) -> object:
        """Until it returns, has sent that many messages, or would pass that moment."""
        reply: Choice | Letter | set[int] | None = None
        try:
            while sends_left:
                request, reply = coroutine.send(reply), None
                end_ns = process.state.now_ns
                if isinstance(request, Send):
                    sends_left -= 1
                elif isinstance(request, SendRows):
                    sends_left = max(sends_left - len(request), 0)
                elif isinstance(request, ReceiveRows):
                    continue  # Without an offer, it asks one by one.
                elif isinstance(request, Survey):
                    reply = process.mailbox.senders(request.topic, request.deadline_ns)
                elif isinstance(request, Receive | Select):
                    if choice := _answer(request, process, choices):
                        reply = choice if isinstance(request, Select) else choice[1]
                    elif request.deadline_ns is not None:
                        end_ns = max(end_ns, request.deadline_ns)
                    elif last_ns < NEVER:  # A service waits like this when the play ends.
                        break
                    else:
                        raise Timeout(
                            f"the view of {self.name} has nothing more{self._on(request)}"
                        )
                if end_ns > last_ns:
                    break
        except StopIteration as returned:
            return returned.value
        finally:
            process.state.abandon(coroutine)
        return None

    def _make_process(self) -> Process:
        """The party as it was at the start, with all its mail already there."""
        party = self._cast.party(self.name)
        group, life = self._cast.group(party), self._life
        state = PartyState(
            range(party, party + 1), CpuMeter(), PhaseBook(), self._key, life.slowdown
        )
        state.is_limited = True
        state.charges = None if life.charges is None else Charges(life.charges)
        index = group.indices[party - group.ids.start]
        process = Process(Party(Context(self._cast), state, self.name, index, self._cheats), state)
        for channel, letters in self._observed.mail.items():
            for letter in letters:
                process.mailbox.put(channel, letter)
        return process

    def _fresh_inputs(self) -> dict[str, Any]:
        shared, own = map(pickle.loads, self._inputs)
        return {**shared, **own}

    def _on(self, request: Receive | Select) -> str:
        if isinstance(request, Select):
            return " on " + " or ".join(f'"{topic}"' for topic in request.selector.topics)
        return f' from {self._cast.name(request.channel[1])} on "{request.channel[2]}"'


def _answer(request: Receive | Select, process: Process, choices: deque[Channel]) -> Choice | None:
    mailbox = process.mailbox
    if isinstance(request, Receive):
        letter = mailbox.heads.get(request.channel)
        choice = None if letter is None else (request.channel, letter)
    else:
        choice = mailbox.earliest(process.leader, request.selector)
    if choice is None or (request.deadline_ns is not None and choice[1][0] >= request.deadline_ns):
        return None
    if isinstance(request, Select) and choices and request.selector.matches(choices[0]):
        # Of messages that arrive together, some may not have been sent yet when the party chose.
        # So its recorded choice decides a tie.
        channel = choices.popleft()
        letter = mailbox.heads.get(channel)
        if letter and letter[0] == choice[1][0]:
            choice = channel, letter
    mailbox.pop(choice[0])
    return choice
