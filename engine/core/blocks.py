"""Unread mail that came in columns. It waits as blocks, beside the mailbox.

A program that reads a cohort's mail gets an `Offer`: all that the same waits, made one by one,
would give it by now. If it asks in any other way, the blocks are first unpacked into its mailbox.
They also are when a plain message comes from the same source, which keeps each channel in order.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from engine.core.columns import Block, Column
from engine.core.digest import Digest
from engine.core.flow_control import FlowControl
from engine.core.process import Process
from engine.core.requests import Offer, ReceiveRows, Selector
from engine.core.spool import Spool
from engine.core.stuck import WaitHistory
from engine.core.unread import AwaitedTopics, note_timeout
from engine.core.world import World

Mask = NDArray[np.bool_]
_MOST_SEARCHED = 64
"""Blocks, and rows for each device asked. An offer goes through all, so more are unpacked."""


class Answer(NamedTuple):
    """What a request can be offered."""

    request: ReceiveRows
    places: Column
    """Of the rows, counted through all the blocks of the request's bundle."""
    rows: Block
    """Without their data."""
    settled: int
    since_ns: int
    end_ns: int


class Blocks:
    """Those of one host's processes."""

    def __init__(
        self,
        world: World,
        spool: Spool,
        flow_control: FlowControl,
        digest: Digest,
        history: WaitHistory,
        awaited_topics: AwaitedTopics,
    ) -> None:
        self._host_of = world.cast.host_of
        self._spool = spool
        self._flow_control = flow_control
        self._digest = digest
        self._history = history
        self._awaited_topics = awaited_topics
        self._offered: dict[Process, Answer] = {}

    def put(self, process: Process, block: Block) -> None:
        self._held(process, block.bundle.topic, block.bundle.source).append(self._kept(block))

    def senders(self, process: Process, topic: str, before_ns: int) -> set[int]:
        """The devices with a row on the topic that arrives before then."""
        return {
            device
            for blocks in (process.blocks or {}).get(topic, {}).values()
            for block in blocks
            for device in block.devices[block.arrival_ns < before_ns].tolist()
        }

    def unpack(self, process: Process, topic: str, source: int | None = None) -> None:
        """Move those on that topic into the mailbox: from the process of one leader, or of all."""
        if process.offer is not None:
            bundle = self._offered[process].request.bundle
            if bundle.topic == topic and source in (None, bundle.source):
                self.settle(process)
        for block in self._remove(process, topic, source):
            for _, sender, number, receiver, _, arrival_ns, data in block.messages():
                assert arrival_ns is not None
                letter = arrival_ns, number, self._spool.keep(data)
                process.mailbox.put((receiver, sender, topic), letter)

    def unpack_all(self, process: Process) -> None:
        self.settle(process)
        for topic in list(process.blocks or ()):
            self.unpack(process, topic)

    def remove_all(self, process: Process) -> list[Block]:
        """Its offer must have been settled."""
        topics = list(process.blocks or ())
        return [block for topic in topics for block in self._remove(process, topic, None)]

    def refund(self, rows: Block) -> None:
        """They were read or discarded."""
        _, senders = rows.bundle.ends(rows.devices)
        hosts = np.broadcast_to(np.asarray(self._host_of)[senders], len(rows))
        for host in np.flatnonzero(np.bincount(hosts)).tolist():
            sizes = rows.sizes[hosts == host]
            self._flow_control.note_read(host, int(sizes.sum()), len(sizes))

    def can_offer(self, process: Process, request: ReceiveRows) -> bool:
        bundle, heads = request.bundle, process.mailbox.heads
        blocks = self._found(process, request)
        if max(len(blocks), sum(map(len, blocks)) / len(request.devices)) > _MOST_SEARCHED:
            return False
        return not heads or heads.keys().isdisjoint(map(bundle.channel, request.devices.tolist()))

    def answer(self, process: Process, request: ReceiveRows, has_come: Mask) -> Answer | None:
        """None if it must wait. `has_come` marks the channels on which nothing more is in time."""
        mail = _joined(request, self._found(process, request))
        places, settled = _choose(request, mail, has_come)
        if not settled and not len(places):
            return None
        rows, now_ns = _part(mail, places), process.state.now_ns
        end_ns = max(now_ns, int(rows.arrival_ns.max(initial=0)))
        if request.deadline_ns is not None and len(rows) < settled:
            end_ns = max(end_ns, request.deadline_ns)
        return Answer(request, places, rows, settled, now_ns, end_ns)

    def offer(self, process: Process, answer: Answer) -> Offer:
        devices, arrivals_ns = answer.rows.devices.tolist(), answer.rows.arrival_ns.tolist()
        messages = self._take_out(process, answer.request, answer.places)
        process.offer = Offer(devices, arrivals_ns, messages, answer.settled, answer.end_ns)
        self._offered[process] = answer
        return process.offer

    def settle(self, process: Process) -> None:
        """Close its offer, if it has one. What it has read counts, and the rest is put back."""
        if (offer := process.offer) is None:
            return
        answer, process.offer, offer.is_open = self._offered.pop(process), None, False
        bundle, read = answer.rows.bundle, _part(answer.rows, slice(offer.read))
        if offer.read < len(answer.rows):
            rest = _part(answer.rows, slice(offer.read, None), offer.messages[offer.read :])
            self._held(process, bundle.topic, bundle.source).insert(0, self._kept(rest))
        if len(read):
            self._awaited_topics.add(bundle.topic)
            self._digest.add_waits(
                bundle, read.devices, answer.request.deadline_ns, read.arrival_ns
            )
            self.refund(read)
        if offer.is_read and not answer.request.is_poll:
            self._note_waits(process, answer)

    def _note_waits(self, process: Process, answer: Answer) -> None:
        """Those of a `gather` that timed out, or that moved the clock."""
        bundle, deadline_ns = answer.request.bundle, answer.request.deadline_ns
        devices = answer.request.devices[: answer.settled]
        is_missing = np.ones(len(devices), bool)
        is_missing[devices.searchsorted(answer.rows.devices)] = False
        ends_ns = np.full(len(devices), answer.since_ns)
        ends_ns[~is_missing] = answer.rows.arrival_ns
        if is_missing.any():
            assert deadline_ns is not None
            ends_ns[is_missing] = max(deadline_ns, answer.since_ns)
            self._awaited_topics.add(bundle.topic)
            self._digest.add_waits(bundle, devices[is_missing], deadline_ns, None)
            for device in devices[is_missing].tolist():
                note_timeout(process, device, Selector((device,), (bundle.topic,)), deadline_ns)
        starts_ns = np.maximum.accumulate(np.r_[answer.since_ns, ends_ns[:-1]])
        is_kept = is_missing | (ends_ns > starts_ns)
        columns = (column[is_kept].tolist() for column in (devices, starts_ns, ends_ns, is_missing))
        for device, start_ns, end_ns, is_timeout in zip(*columns, strict=True):
            self._history.add_on(bundle.channel(device), start_ns, end_ns, is_timeout)

    def _take_out(self, process: Process, request: ReceiveRows, chosen: Column) -> list[bytes]:
        """The payloads of those rows, which are counted through all the blocks."""
        blocks = self._remove(process, request.bundle.topic, request.bundle.source)
        payloads = np.empty(sum(map(len, blocks)), object)
        is_left, start = np.ones(len(payloads), bool), 0
        is_left[chosen] = False
        for block in blocks:
            own, start = slice(start, start + len(block)), start + len(block)
            if not is_left[own].all():
                payloads[own] = block.payloads()
                block = _part(block, is_left[own], payloads[own][is_left[own]])
            if len(block):
                self.put(process, block)
        messages: list[bytes] = payloads[chosen].tolist()
        return messages

    def _kept(self, block: Block) -> Block:
        """Millions of rows may wait, so their columns are no wider than they must be."""
        if isinstance(block.data, bytes):
            block.data = self._spool.keep(block.data)
        block.first_byte_ns = block.arrival_ns  # Only a downlink asks for it, and that is past.
        block.numbers, block.sizes = _narrowed(block.numbers), _narrowed(block.sizes)
        return block

    def _found(self, process: Process, request: ReceiveRows) -> list[Block]:
        bundle = request.bundle
        return (process.blocks or {}).get(bundle.topic, {}).get(bundle.source, [])

    def _held(self, process: Process, topic: str, source: int) -> list[Block]:
        if process.blocks is None:
            process.blocks = {}
        return process.blocks.setdefault(topic, {}).setdefault(source, [])

    def _remove(self, process: Process, topic: str, source: int | None) -> list[Block]:
        if not process.blocks or not (by_source := process.blocks.get(topic)):
            return []
        sources = list(by_source) if source is None else [source]
        blocks = [block for each in sources for block in by_source.pop(each, ())]
        if not by_source:
            del process.blocks[topic]
        for block in blocks:
            self._spool.release(block.data)
        return blocks


def _narrowed(counts: Column) -> Column:
    narrow: Column = counts.astype(np.min_scalar_type(-1 - int(counts.max())), copy=False)
    return narrow


def _choose(request: ReceiveRows, mail: Block, has_come: Mask) -> tuple[Column, int]:
    """The rows to offer, in order, and for how many of the devices they are the whole answer."""
    asked, deadline_ns = request.devices, request.deadline_ns
    places = asked.searchsorted(mail.devices).clip(max=len(asked) - 1)
    is_asked = asked[places] == mail.devices
    is_in_time = is_asked if deadline_ns is None else is_asked & (mail.arrival_ns < deadline_ns)
    # A poll takes all of a device's rows, so it must see a late one to know that it has the last.
    is_settled = has_come.copy()
    is_settled[places[is_asked & ~is_in_time if request.is_poll else is_asked]] = True
    settled = len(asked) if is_settled.all() else int(is_settled.argmin())
    # Of the first device that is not settled, a poll takes what is there so far.
    chosen = np.flatnonzero(is_in_time & (places <= settled))
    chosen = chosen[places[chosen].argsort(kind="stable")]
    if not request.is_poll:
        chosen = chosen[np.diff(places[chosen], prepend=-1) > 0]
    return chosen, settled


def _joined(request: ReceiveRows, blocks: list[Block]) -> Block:
    """All their rows, without the data."""
    if len(blocks) == 1:
        return blocks[0]
    names = "devices", "numbers", "first_byte_ns", "arrival_ns", "sizes"
    columns = {
        name: np.concatenate([np.zeros(0, np.int64), *(getattr(each, name) for each in blocks)])
        for name in names
    }
    return Block(request.bundle, **columns, data=b"")


def _part(block: Block, rows: slice | Column | Mask, payloads: Iterable[bytes] = ()) -> Block:
    return Block(
        block.bundle,
        block.devices[rows],
        block.numbers[rows],
        block.first_byte_ns[rows],
        block.arrival_ns[rows],
        block.sizes[rows],
        b"".join(payloads),
    )
