"""One coroutine that stands for many devices, and works on arrays."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from engine.core import randomness
from engine.core.clock import NS_PER_S, signed_ns, to_ns
from engine.core.clocked import Clocked, Context, check_topic
from engine.core.codec import decode, encode_message
from engine.core.requests import Pause, Receive, Send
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

    __slots__ = ("_cheaters", "_draws", "_keys", "size")
    _state: CohortState

    def __init__(
        self,
        context: Context,
        state: CohortState,
        index: int,
        keys: bytes,
        cheaters: dict[str, NDArray[np.bool_]],
    ) -> None:
        super().__init__(context, state, context.cast.name(state.ids.start), index)
        self.size = len(state.ids)
        self._keys = keys
        """Each device's, 32 bytes long, one after the other."""
        self._cheaters = cheaters
        self._draws = [0] * self.size

    def random_bytes(self, n: int, devices: Iterable[int] | None = None) -> NDArray[np.uint8]:
        """A row for each of `devices` (default: all), from that device's own stream."""
        rows = []
        for device in self._chosen(devices):
            self._draws[device] += 1
            key = self._keys[32 * device : 32 * device + 32]
            rows.append(randomness.stream_bytes(key, b"keys", self._draws[device], n))
        return np.frombuffer(bytearray().join(rows), np.uint8).reshape(len(rows), n)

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
        encode = partial(self._rewritten, receiver, topic) if state.rewrite else encode_message
        messages: Iterable[bytes | None] = map(encode, rows)
        if state.charges is not None:
            messages = list(messages)  # The rows may be made only now, which takes time too.
            state.charge()
        if at_s is not None and not np.iterable(at_s):
            raise TypeError("at_s is a sequence, with a time for each row.")
        times = [state.now_ns] * len(chosen) if at_s is None else [*map(signed_ns, at_s)]
        if len(times) != len(chosen):
            raise ValueError(f"at_s has {len(times):,} times for {len(chosen):,} rows.")
        is_direct = at_s is None and not state.scheduled and not state.is_limited
        for device, data, time_ns in zip(chosen, messages, times, strict=True):
            if data is None:
                continue
            leaves_ns = at_ns = time_ns if time_ns > state.now_ns else state.now_ns
            if state.lag_ns:
                leaves_ns += round(state.lag_ns * state.slowdowns[device])
            send = Send((receiver, state.ids[device], topic), leaves_ns, data, state.open_phases)
            if is_direct:
                await send
                if state.is_down is not None:
                    state.note_if_crashed(send)
            else:
                state.schedule(send, at_ns)
        await state.release(state.now_ns)

    async def inbox(
        self, sender: str, topic: str, devices: Iterable[int] | None = None
    ) -> list[Delivery]:
        """All that came from one party strictly before now, for each of `devices` in turn."""
        check_topic(topic)
        state = self._state
        source = self._cast.party(sender)
        state.charge()
        deliveries = []
        for device in self._chosen(devices):
            party = state.ids[device]
            while letter := await Receive((party, source, topic), state.now_ns, is_poll=True):
                deliveries.append(Delivery(device, letter[0] / NS_PER_S, decode(bytes(letter[2]))))
        return deliveries

    def _chosen(self, devices: Iterable[int] | None) -> Sequence[int]:
        if devices is None:
            return range(self.size)
        places = np.asarray(list(devices))
        if len(places) and not (
            places.dtype.kind in "iu" and places.min() >= 0 and places.max() < self.size
        ):
            raise IndexError(f"`devices` holds places in the cohort, from 0 to {self.size - 1}.")
        return [*places.tolist()]
