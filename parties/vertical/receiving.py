"""Receives each message of training and prediction, in the form that it must have."""

from collections.abc import Iterable, Mapping, Sequence
from hashlib import sha256
from itertools import pairwise
from typing import Any

import numpy as np

from engine import Abort, Party, Timeout
from parties.payloads import Form, array_of, check, has_shape, receive
from parties.psi.forms import HASH
from parties.psi.items import hash_ids
from parties.psi.linkage import LEADER_TIMEOUT_S, MEMBER_TIMEOUT_S
from parties.vertical.network import Matrix
from parties.vertical.plan import MAX_EPOCHS, Plan

_MAX_WIDTH = 2**18
_MAX_MAGNITUDE = 1e12
"""Larger values could overflow in the receiver's layers, and it would then get the blame."""
_WIDTH = Form(int, f"a whole number from 1 to {_MAX_WIDTH:,}", lambda n: 1 <= n <= _MAX_WIDTH)
_IDS = Form(
    list[str], "a sorted list of distinct texts", lambda ids: all(a < b for a, b in pairwise(ids))
)


async def receive_plan(me: Party, rows: int) -> Plan:
    def holds(plan: Plan) -> bool:
        has_rows = has_shape(plan.is_held_out, bool, rows) and len(plan.training) > 0
        return has_rows and 1 <= plan.epochs <= MAX_EPOCHS and plan.seed >= 0

    expected = f"a flag for each of {rows:,} rows, not all set, a number of epochs and a seed"
    return await receive(me, "scientist", "plan", Form(Plan, expected, holds), LEADER_TIMEOUT_S)


async def receive_widths(me: Party, owners: Sequence[str]) -> dict[str, int]:
    widths = await _gather(me, owners, "width")
    return {owner: check(owner, "width", width, _WIDTH) for owner, width in widths.items()}


async def receive_activations(
    me: Party, topic: str, rows: int, widths: Mapping[str, int]
) -> Matrix:
    """Those of all owners, side by side."""
    received = await _gather(me, list(widths), topic)
    _check_matrices(received, topic, rows, widths)
    return np.hstack(list(received.values()))


async def receive_gradient(me: Party, topic: str, rows: int, width: int) -> Matrix:
    gradient: Matrix = await me.recv("scientist", topic, LEADER_TIMEOUT_S)
    _check_matrices({"scientist": gradient}, topic, rows, {"scientist": width})
    return gradient


async def receive_shared_ids(me: Party, owners: Sequence[str]) -> list[str]:
    """The leader's list, which the other owners confirm: it says whose their rows are too."""
    leader, *others = owners
    shared = await receive(me, leader, "shared IDs", _IDS, 2 * LEADER_TIMEOUT_S)
    digest = digest_of(shared)
    for other in others:
        if await receive(me, other, "shared IDs digest", HASH, MEMBER_TIMEOUT_S) != digest:
            raise Abort(f"{other} says that it linked other rows than those that {leader} listed")
    return shared


def digest_of(shared: Iterable[str]) -> bytes:
    return sha256(hash_ids(list(shared)).tobytes()).digest()


async def _gather(me: Party, owners: Sequence[str], topic: str) -> dict[str, Any]:
    received = await me.gather("owner", topic, MEMBER_TIMEOUT_S)
    if silent := [owner for owner in owners if owner not in received]:
        who = " and ".join(silent)
        raise Timeout(f'nothing came from {who} on "{topic}" within {MEMBER_TIMEOUT_S:,} s')
    return received


def _check_matrices(
    received: Mapping[str, Any], topic: str, rows: int, widths: Mapping[str, int]
) -> None:
    for sender, payload in received.items():
        check(sender, topic, payload, array_of(np.float32, rows, widths[sender]))
    # NaN fails every comparison, so it is caught as well.
    if diverged := [name for name, own in received.items() if not abs(own).max() <= _MAX_MAGNITUDE]:
        raise Abort(
            f"{' and '.join(diverged)} sent values that are not finite, "
            f'or beyond ±{_MAX_MAGNITUDE:g}, on "{topic}"'
        )
