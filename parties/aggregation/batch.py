"""One batch at one helper, or at one of its shards.

`Batch` holds what every way of adding up reports needs: receiving the collector's lots, exchanging
values with the other helpers, and admitting each report at most once. Neither the collector nor
another helper is trusted, so the form of what arrives is checked, and the helpers compare checksums
to be sure that they were given the same reports.
"""

from collections import Counter
from collections.abc import AsyncIterator, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from itertools import count
from typing import Any

import numpy as np

from engine import Abort, Party
from parties.aggregation.envelope import ID_SIZE
from parties.aggregation.ids import IdTable
from parties.aggregation.task import MESSAGE_TIMEOUT_S, Task
from parties.crypto.field import Bytes, Mask
from parties.crypto.rows import as_bytes
from parties.payloads import Form, layout, malformed


@dataclass
class BatchLog:
    """What a helper did in one batch, for the scenario to check against. It is never sent."""

    rejected: Counter[str] = field(default_factory=Counter)
    accepted_ids: bytearray = field(default_factory=bytearray)
    noise: list[int] = field(default_factory=list)
    noise_share: float = 1
    """The scale at which it draws its noise, as a share of the one that the task asks for."""
    shares: list[list[int]] = field(default_factory=list)
    """The noisy share that it released. A merged log has one from each helper."""
    rounds: int = 0
    bad_proofs_passed: int = 0
    """How many proofs another helper called valid, though their verifier shares say otherwise."""
    kept: dict[str, Any] = field(default_factory=dict)
    """What a cheat noted down for its attack."""

    @property
    def accepted(self) -> int:
        return len(self.accepted_ids) // ID_SIZE

    @property
    def ids(self) -> Bytes:
        """A row for each accepted report. The log cannot grow while this view is held."""
        return np.frombuffer(self.accepted_ids, np.uint8).reshape(-1, ID_SIZE)

    def listed_ids(self) -> list[bytes]:
        return as_bytes(self.ids)


class Batch:
    """A helper's state while it works through one batch. `log` has what it decided."""

    def __init__(
        self, me: Party, task: Task, number: int, counted: IdTable, helper: int | None = None
    ) -> None:
        """`counted` holds the IDs accepted so far, in any batch. A shard names its `helper`."""
        # After a restart it would count reports again, and release their sum with fresh noise.
        if f"began batch {number}" in me.disk:
            raise Abort(f"{me.name} was restarted, and will not work on batch {number} twice")
        me.disk[f"began batch {number}"] = True
        self.log = BatchLog()
        self.me = me
        self.task = task
        self.number = number
        self.helper = me.index if helper is None else helper
        self._shard = None if helper is None else me.index
        self._counted = counted
        self._cheats_played: set[str] = set()

    def peer(self, helper: int) -> str:
        """Our counterpart at that helper: the helper itself, or its shard of our number."""
        name = f"helper-{helper % self.task.helpers}"
        return name if self._shard is None else self.task.worker(name, self._shard)

    def cheats_once(self, name: str) -> bool:
        """True only at its first chance in this batch, if this helper is to play that cheat."""
        is_due = self.me.cheats(name) and name not in self._cheats_played
        self._cheats_played.add(name)
        return is_due

    def phase(self, step: str) -> AbstractContextManager[None]:
        """Enter it once a lot is here, so that the wait for the batch to close stays outside."""
        return self.me.phase(self.task.phase_name(step, self.number))

    async def lots(self, ahead: int = 0) -> AsyncIterator[list[Any]]:
        """From each of the collector's shards in turn, until each has closed with an empty lot.

        They are this batch's, or those of the one that comes so many `ahead`.
        """
        me, task, number = self.me, self.task, self.number + ahead
        senders = [task.worker(task.collector, shard) for shard in range(task.shards)]
        for lot in count():
            for sender in list(senders):
                timeout_s = max(task.closes_s(number) - me.now_s, 0) + MESSAGE_TIMEOUT_S
                pieces = await me.recv(sender, f"batch {number} lot {lot}", timeout_s)
                if not isinstance(pieces, list):
                    name = sender if task.shards > 1 else f"the {sender}"
                    raise Abort(f"{name} sent something that is not a lot of reports")
                if pieces:
                    yield pieces
                else:
                    senders.remove(sender)
            if not senders:
                return

    def next_topic(self, subject: str) -> str:
        """A topic for the next round. It is numbered, so no message can stand in for a lost one."""
        self.log.rounds += 1
        return self.topic(subject)

    def topic(self, subject: str) -> str:
        """A topic for a further message of this round."""
        return f"batch {self.number} round {self.log.rounds}: {subject}"

    async def exchange(self, subject: str, own: Any, lot_checksum: bytes = b"") -> list[Any]:
        """Send `own` to the other helpers, and return every helper's value, in their order.

        It aborts if another's value differs from ours in type or shape, or its checksum from ours.
        """
        me, topic, values = self.me, self.next_topic(subject), []
        peers = [self.peer(helper) for helper in range(self.task.helpers)]
        for peer in peers:
            if peer != me.name:
                await me.send(peer, topic, [lot_checksum, own])
        for peer in peers:
            if peer == me.name:
                values.append(own)
                continue
            match await me.recv(peer, topic, MESSAGE_TIMEOUT_S):
                case [bytes(checksum), _] if checksum != lot_checksum:
                    raise Abort(
                        f"the {self.task.collector} gave the helpers different reports, "
                        f'or {peer} has the wrong checksum in "{topic}"'
                    )
                case [bytes(), value] if layout(value) == layout(own):
                    values.append(value)
                case _:
                    raise malformed(
                        peer, topic, "a checksum, and a value with the types and shapes of ours"
                    )
        return values

    def admit(self, ids: Bytes, passes: Mapping[str, Mask]) -> Mask:
        """Accept the reports that pass every test and are new. The first failure is the reason."""
        accepted, rejected = np.ones(len(ids), bool), self.log.rejected
        for reason, passed in passes.items():
            rejected[reason] += int(np.sum(accepted & ~passed))
            accepted &= passed
        rejected.setdefault("replay", 0)
        if self._shard is not None:
            # Each shard remembers only its own IDs, so another's could count once at each.
            is_own = self.task.helper_shards(ids) == self._shard
            if strays := int(np.sum(accepted & ~is_own)):
                rejected["wrong-shard"] += strays
            accepted &= is_own
        # Only accepted IDs are remembered, so a damaged copy cannot shut out the true report.
        is_new = self._counted.add(ids[accepted])
        rejected["replay"] += int(np.sum(~is_new))
        accepted[np.flatnonzero(accepted)[~is_new]] = False
        self.log.accepted_ids += ids[accepted].tobytes()
        return accepted


def is_count(value: object) -> bool:
    return type(value) is int and 0 <= value < 2**63


COUNT = Form(int, "a count", is_count)
