"""Members of a crowd that send one small message and end. Their messages too can go in columns.

A member's first message is not handed to the host at once, but kept in its state until the program
next gives up control. If it has ended by then, nothing will follow on its links, and the message
can wait for those of other members. Otherwise it goes as any other does.
"""

from collections import defaultdict

import numpy as np

from engine.core.assignment import Assignment
from engine.core.clock import NEVER
from engine.core.columns import FEWEST_ROWS, Bundle, as_objects, as_times
from engine.core.flow_control import FlowControl
from engine.core.links import Links
from engine.core.process import Process
from engine.core.requests import Send, SendRows
from engine.core.sending import Sending
from engine.core.striking import Striking
from engine.core.world import World

_MOST_WAITING = 2000


class OneShots:
    def __init__(
        self,
        world: World,
        assignment: Assignment,
        striking: Striking,
        flow_control: FlowControl,
        sending: Sending,
    ) -> None:
        self._group = group = assignment.group
        # In all these cases, the host must see a message before its sender goes on.
        must_see = striking.crashes or world.network.uplinks or world.until_ns < NEVER
        is_service = any(party in group.ids for party in world.services)
        self._is_possible = group.is_crowd and not (group.cohort_size or is_service or must_see)
        self._cast = world.cast
        self._flow_control = flow_control
        self._sending = sending
        self._waiting: defaultdict[tuple[int, str], list[Send]] = defaultdict(list)
        """By receiver and topic."""
        self._count = 0

    def are_allowed(self) -> bool:
        """They do not wait for room. So while a window is full, members send in the usual way."""
        return self._is_possible and not self._flow_control.full

    def add(self, process: Process, send: Send, has_ended: bool) -> None:
        """The process has given up control, with that message kept."""
        # A party on this host may be waiting for it, and would take its sender's end for silence.
        if not has_ended or send.channel[0] in self._group.ids:
            process.sends += 1
            self._sending.send_now(send, self._sending.links_of(process))
            return
        self._waiting[send.channel[::2]].append(send)
        self._count += 1
        if self._count == _MOST_WAITING:
            self.send_all()

    def send_all(self) -> None:
        """This comes before the host's clock moves on, and before others hear that they ended."""
        if not self._count:
            return
        for (receiver, topic), sends in self._waiting.items():
            senders = [send.channel[1] for send in sends]
            if len(sends) < FEWEST_ROWS:
                for sender, send in zip(senders, sends, strict=True):
                    own = Links(self._cast, range(sender, sender + 1), is_cohort=False)
                    self._sending.send_now(send, own)
                continue
            links = Links(self._cast, range(min(senders), max(senders) + 1), is_cohort=True)
            bundle = Bundle(receiver, self._group.ids.start, topic, is_upward=True)
            times_ns = as_times([send.now_ns for send in sends])
            messages = as_objects([send.data for send in sends])
            rows = SendRows(bundle, np.array(senders), times_ns, messages, (), 0)
            self._sending.send_rows_now(rows, links)
        self._waiting.clear()
        self._count = 0
