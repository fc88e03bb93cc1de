"""`dp-audit`'s games, and a publisher who cheats to make one device's label weigh more.

A trial has one target device, whose label is to be guessed. Some games add fillers, devices that
never convert, so that a batch still has a report when the helpers reject the target's.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import numpy as np

from engine import Party
from parties.aggregation.collector import Lots, collect
from parties.aggregation.envelope import ID_SIZE
from parties.aggregation.task import MESSAGE_TIMEOUT_S
from parties.pam import levels
from parties.pam.campaign import Campaign, show
from parties.pam.nonce.sharing import FeatureSharing
from parties.pam.task import Task
from parties.payloads import Form, receive

Item = tuple[bytes, bool]
"""A report, and whether the publisher inflates the X that goes with it."""
BATCHES_AT_ONCE = 50
"""The publisher hands over so many, and then awaits the sums of as many earlier ones."""


@dataclass(frozen=True)
class Game:
    """One trial. The first of its devices is the target."""

    tests: str
    devices: int = 1
    batches: int = 1
    impressions: int = 1
    """Shown to each device, though it should report only one."""
    copies: int = 1
    """Of the target's report, in each of the trial's batches."""
    has_bad_x: bool = False
    needs_each_report: bool = False
    """Whether the publisher waits for one from each device, and aborts if it is not sound."""


GAMES = {
    "noise": Game("the noise's calibration", needs_each_report=True),
    "cap": Game("the cap on impressions", impressions=4),
    "replay": Game("replayed reports", devices=4, batches=4, copies=3),
    "bad-x": Game("an X out of range", devices=2, has_bad_x=True),
}

# Help and the report read an option's choices from its Literal. mypy cannot follow a computed one.
if TYPE_CHECKING:
    GameName = str
else:
    GameName = Literal[*GAMES]


async def cheating_publisher(
    me: Party, task: Task, sharing: FeatureSharing | None, game: Game
) -> None:
    """Isolate each target, and hand the helpers all of its reports that the game can get."""
    shown = task.batches // game.batches * game.devices * game.impressions
    devices, slots = np.divmod(np.arange(shown), game.impressions)
    x, bits = task.worst_x(shown), task.bits
    if game.has_bad_x:
        bits += 1
        x[devices % game.devices == 0] = 2**bits - 1
    await show(me, Campaign(x, devices, slots), None if sharing else bits)
    await me.sleep(max(task.closes_s(0) - me.now_s, 0))

    targets: list[Item] = []
    starts = range(0, task.batches, BATCHES_AT_ONCE)
    groups = [range(task.batches)[start : start + BATCHES_AT_ONCE] for start in starts]
    # Two groups ahead, so that the helpers are never idle.
    for to_hand_over, to_collect in zip([*groups, (), ()], [(), (), *groups], strict=True):
        for batch in to_hand_over:
            with me.phase("relay"):
                trial, place = divmod(batch, game.batches)
                target = trial * game.devices
                if place == 0:
                    targets = await _reports(me, task, game, target, game.has_bad_x)
                # The trial's last devices fill its batches, one each. The first may be the target.
                filler = target + place + game.devices - game.batches
                fillers = [] if filler == target else await _reports(me, task, game, filler, False)
                lots = Lots(me, task, batch)
                for lot in _lots(game, targets, fillers):
                    if lot:
                        await lots.hand_over(_split(me, task, sharing, lot))
                await lots.close()
        for batch in to_collect:
            await collect(me, task, batch)
            me.progress(batch + 1, task.batches)


async def _reports(me: Party, task: Task, game: Game, device: int, inflate: bool) -> list[Item]:
    def is_sound(report: object) -> bool:
        return isinstance(report, bytes) and len(report) == task.envelope.size

    sender = f"device-{device}"
    if not game.needs_each_report:
        return [(each, inflate) async for _, each in me.inbox(sender, "report") if is_sound(each)]
    form = Form(bytes, f"{task.envelope.size:,} bytes", is_sound)
    return [(await receive(me, sender, "report", form, MESSAGE_TIMEOUT_S), inflate)]


def _lots(game: Game, targets: list[Item], fillers: list[Item]) -> list[list[Item]]:
    """Copies of a report go both into one lot and into a later one."""
    if game.copies == 1:
        return [fillers + targets]
    return [fillers + targets * (game.copies - 1), targets]


def _split(
    me: Party, task: Task, sharing: FeatureSharing | None, lot: Sequence[Item]
) -> Sequence[Sequence[object]]:
    """Each helper's pieces. With a nonce they hold shares of X, inflated where the lot says so."""
    reports, inflated = [report for report, _ in lot], np.array([bad for _, bad in lot])
    pieces = task.envelope.split(reports)
    if sharing is None:
        return pieces
    x = task.worst_x(len(lot))
    shares = sharing.split(me, task, x, levels.fit_rows(reports, ID_SIZE), inflated)
    return [
        [(piece, row.tobytes()) for piece, row in zip(own, rows, strict=True)]
        for own, rows in zip(pieces, shares, strict=True)
    ]
