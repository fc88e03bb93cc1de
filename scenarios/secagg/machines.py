"""The made-up machines, and how long the server must wait for the slowest of them."""

import math

from engine import Script
from parties.secagg.task import KEY_SIZE, SEALED_SIZE

_DEVICE_BITS_PER_S = 1e6, 20e6
_SLOWDOWNS = 2, 20
_SERVER_BITS_PER_S = 1e9

_LEAST_WAIT_S = 30
_MARGIN = 2
"""It also covers the link itself: every `--network` is faster than the slowest device."""
# Generous costs before any slowdown. They count only with `--compute measured`.
_MASK_BYTES_PER_S, _NEIGHBOUR_S = 5e8, 3e-4


def add_machines(script: Script, devices: int) -> None:
    """Like phones. A device needs no downlink: its one link already limits it."""
    rates, slowdowns = (
        least * (most / least) ** script.rng.random(devices)
        for least, most in (_DEVICE_BITS_PER_S, _SLOWDOWNS)
    )
    script.machine("device", up_bits_per_s=rates, slowdown=slowdowns)
    script.machine("server", up_bits_per_s=_SERVER_BITS_PER_S, down_bits_per_s=_SERVER_BITS_PER_S)


def fitting_waits_s(devices: int, dimension: int, neighbours: int) -> dict[str, float]:
    """By round, enough for the slowest device, while it shares the server's rate with all."""

    def wait_s(bytes_down: int, mask_bytes: int, bytes_up: int) -> float:
        bits = 8 * (bytes_down + bytes_up)
        transfer_s = bits / min(_DEVICE_BITS_PER_S) + devices * bits / _SERVER_BITS_PER_S
        cpu_s = neighbours * _NEIGHBOUR_S + mask_bytes / _MASK_BYTES_PER_S
        return max(_LEAST_WAIT_S, math.ceil(_MARGIN * (transfer_s + max(_SLOWDOWNS) * cpu_s)))

    keys, number, vector = 2 * KEY_SIZE, 4, 4 * dimension
    return {
        "keys": wait_s(0, 0, keys),
        "shares": wait_s(neighbours * (number + keys), 0, neighbours * SEALED_SIZE),
        "masked": wait_s(neighbours * (number + SEALED_SIZE), (neighbours + 1) * vector, vector),
        "unmask": wait_s(neighbours, 0, neighbours * KEY_SIZE),
    }
