"""Transfers over the kernel's own TCP, between machines that are network namespaces.

Each machine is joined to a bridge by a veth pair. A token bucket on the machine's end is its
uplink, and one on the bridge's end its downlink. A namespace here has no name, and belongs to one
thread: the kernel removes it, with its devices, once that thread and its sockets are gone. So
nothing is left behind, and the real network is never touched.
"""

import ctypes
import os
import socket
import subprocess
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

CLONE_NEWNET = 0x40000000
PATIENCE_S = 60


class Unavailable(Exception):
    """This system, or this user, cannot make the network."""


class Transfer(NamedTuple):
    sender: str
    receiver: str
    size: int
    start_s: float
    """When the sender connects."""


def arrivals_s(bits_per_s: Mapping[str, float], transfers: Sequence[Transfer]) -> list[float]:
    """When each transfer's last byte is read, on the clock of `start_s`.

    `bits_per_s` has each machine's rate in either direction.
    """
    with ExitStack() as stack:
        switch = stack.enter_context(_namespace())
        _run(switch, "ip link add name switch up type bridge")
        switch_id = switch.submit(threading.get_native_id).result()
        machines, addresses = {}, {}
        for number, (name, rate) in enumerate(bits_per_s.items(), 1):
            machine = machines[name] = stack.enter_context(_namespace())
            port, addresses[name] = f"port{number}", f"192.0.2.{number}"
            limit = f"root tbf rate {rate:.0f}bit burst 8kb latency 100ms"
            _run(machine, f"ip link add name eth0 up type veth peer name {port} netns {switch_id}")
            _run(machine, f"ip address add {addresses[name]}/24 dev eth0")
            _run(machine, f"tc qdisc add dev eth0 {limit}")
            _run(switch, f"ip link set dev {port} master switch up")
            _run(switch, f"tc qdisc add dev {port} {limit}")

        ends = []
        for sender, receiver, size, start_s in transfers:
            outgoing = stack.enter_context(machines[sender].submit(_socket).result())
            listener = stack.enter_context(machines[receiver].submit(_socket).result())
            listener.bind((addresses[receiver], 0))
            listener.listen()
            ends.append((outgoing, listener, size, start_s))

        time.sleep(1.5)  # The kernel may take a second to notice that a link is up.
        with ThreadPoolExecutor(2 * len(ends)) as pool:
            reads = [pool.submit(_read, listener, size) for _, listener, size, _ in ends]
            started_s = time.perf_counter()
            writes = [
                pool.submit(_write, outgoing, listener.getsockname(), size, started_s + start_s)
                for outgoing, listener, size, start_s in ends
            ]
            for write in writes:
                write.result()
            return [read.result() - started_s for read in reads]


@contextmanager
def _namespace() -> Iterator[ThreadPoolExecutor]:
    """A thread in a new namespace, which the commands and sockets that it starts inherit."""
    with ThreadPoolExecutor(1) as thread:
        thread.submit(_unshare).result()
        yield thread


def _unshare() -> None:
    libc = ctypes.CDLL(None, use_errno=True)
    if not hasattr(libc, "unshare"):
        raise Unavailable("this system has no network namespaces")
    if libc.unshare(CLONE_NEWNET):
        raise Unavailable(f"making a network namespace: {os.strerror(ctypes.get_errno())}")


def _run(namespace: ThreadPoolExecutor, command: str) -> None:
    status, output = namespace.submit(subprocess.getstatusoutput, command).result()
    if status:
        raise Unavailable(f"{command}: {output}")


def _socket() -> socket.socket:
    made = socket.socket()
    made.settimeout(PATIENCE_S)
    made.setsockopt(socket.IPPROTO_TCP, socket.TCP_CONGESTION, b"cubic")
    return made


def _write(outgoing: socket.socket, address: tuple[str, int], size: int, at_s: float) -> None:
    time.sleep(max(0, at_s - time.perf_counter()))
    outgoing.connect(address)
    outgoing.sendall(bytes(size))


def _read(listener: socket.socket, size: int) -> float:
    with listener.accept()[0] as incoming, incoming.makefile("rb") as stream:
        incoming.settimeout(PATIENCE_S)
        if len(stream.read(size)) < size:
            raise ConnectionError("A transfer was cut short.")
        return time.perf_counter()
