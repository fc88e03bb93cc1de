"""One coroutine that stands for many devices, and works on arrays."""

import operator
from collections.abc import Iterable, Sequence
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from engine.core import reading
from engine.core.clock import times_ns, to_ns
from engine.core.clocked import Clocked, Context, check_topic
from engine.core.columns import LATEST_NS, Bundle, Column, as_times, chosen_places, in_parts
from engine.core.randomness import DeviceStreams
from engine.core.requests import Pause, SendRows
from engine.core.rows import Rows
from engine.core.state import CohortState


class Delivery(NamedTuple):
    """One message in a cohort's inbox."""

    device: int
    """The receiver's place in its cohort."""
    arrived_s: float
    payload: Any


class Cohort(Clocked):
    """The `me` of a cohort's program. Devices are known by their place in it, from 0 to `size`.

    Its devices share a clock, so it never waits for a message: it sleeps, then reads its `inbox`.
    Otherwise one device's lost message would hold up its neighbours, and results would depend on
    who shares a cohort. `name` and `index` are those of its first device.
    """

    __slots__ = ("_cheaters", "_streams", "size")
    _state: CohortState

    def __init__(
        self,
        context: Context,
        state: CohortState,
        index: int,
        streams: DeviceStreams,
        cheaters: dict[str, NDArray[np.bool_]],
    ) -> None:
        super().__init__(context, state, context.cast.name(state.ids.start), index)
        self.size = len(state.ids)
        self._streams = streams
        self._cheaters = cheaters

    def random_bytes(self, n: int, devices: Iterable[int] | None = None) -> NDArray[np.uint8]:
        """A row for each of `devices` (default: all), from that device's own stream."""
        return self._streams.draw(self._chosen(devices), n)

    def cheats(self, name: str) -> NDArray[np.bool_]:
        """For each device, whether a `cheat` fault tells it to misbehave so."""
        return self._cheaters.get(name, np.zeros(self.size, bool)).copy()

    async def sleep(self, seconds: float) -> None:
        """Move the virtual clock. This takes no real time."""
        state = self._state
        state.charge()
        state.now_ns += to_ns(seconds)
        await state.release(state.now_ns)
        if state.is_limited:
            await Pause(state.now_ns)

    async def send(
        self,
        to: str,
        topic: str,
        rows: Iterable[object],
        devices: Iterable[int] | None = None,
        at_s: Iterable[float] | None = None,
    ) -> None:
        """Send each row to a party, as the own message of each of `devices` (default: all).

        With `at_s`, each row leaves at its own time, but no earlier than the cohort's clock.
        """
        check_topic(topic)
        state = self._state
        receiver, chosen = self._cast.party(to), self._chosen(devices)
        messages = self._encoded_rows(repeat(receiver), topic, rows)
        at_ns = leaves_ns = self._not_before_now(at_s, len(chosen))
        if state.lag_ns:
            lags_ns = [round(state.lag_ns * state.slowdowns[device]) for device in chosen.tolist()]
            leaves_ns = as_times([*map(operator.add, at_ns.tolist(), lags_ns)])
        bundle = Bundle(receiver, state.ids.start, topic, is_upward=True)
        is_direct = at_s is None and not state.departures and not state.is_limited
        for places, part in in_parts(messages, len(chosen)):
            senders = state.ids.start + chosen[places]
            send = SendRows(
                bundle, senders, leaves_ns[places], part, state.open_phases, state.now_ns
            )
            if is_direct:
                await send
            else:
                state.schedule(send, at_ns[places].tolist())
        await state.release(state.now_ns)

    async def inbox(
        self, sender: str, topic: str, devices: Iterable[int] | None = None
    ) -> list[Delivery]:
        """All that came from one party strictly before now, for each of `devices` in turn."""
        rows = await self.inbox_rows(sender, topic, devices)
        return [*map(Delivery, rows.members.tolist(), rows.arrived_s.tolist(), rows.payloads)]

    async def inbox_rows(
        self, sender: str, topic: str, devices: Iterable[int] | None = None
    ) -> Rows:
        """As `inbox`, in arrays."""
        check_topic(topic)
        state = self._state
        source = self._cast.party(sender)
        state.charge()
        receivers: Sequence[int] = state.ids
        if devices is not None:
            receivers = [*dict.fromkeys((state.ids.start + self._chosen(devices)).tolist())]
        found = reading.poll(self._cast, source, receivers, topic, state.now_ns, is_upward=False)
        return await reading.poll_rows(found, state.ids.start)

    def _chosen(self, devices: Iterable[int] | None) -> Column:
        return chosen_places(devices, self.size, "`devices` holds places in the cohort")

    def _not_before_now(self, at_s: Iterable[float] | None, count: int) -> NDArray[Any]:
        now_ns = self._state.now_ns
        if at_s is not None and not np.iterable(at_s):
            raise TypeError("at_s is a sequence, with a time for each row.")
        at_ns = np.zeros(count, np.int64) if at_s is None else times_ns(at_s)
        if len(at_ns) != count:
            raise ValueError(f"at_s has {len(at_ns):,} times for {count:,} rows.")
        return np.maximum(at_ns.astype(object) if now_ns >= LATEST_NS else at_ns, now_ns)
