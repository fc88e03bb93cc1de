"""The sockets among the processes of a play."""

import random
import socket
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from engine.backends.ray.cluster import socket_folder
from engine.backends.ray.lines import Lines


@pytest.fixture
def ends():
    with ExitStack() as stack:
        folder = Path(stack.enter_context(socket_folder()))
        yield [stack.enter_context(closing(Lines(folder, number))) for number in range(3)]


def test_frames_of_any_size_keep_their_order_and_no_sender_waits(ends):
    rng = random.Random(1)
    sizes = [0, 1, 100, 5000, 300_000, 3_000_000]
    sent = [[rng.randbytes(rng.choice(sizes)) for _ in range(30)] for _ in range(2)]
    for frames in zip(*sent, strict=True):  # Both send far more than a socket holds, unread.
        for own, frame in enumerate(frames):
            ends[own].to(1 - own).send(frame)
    for own in (0, 1):
        received = []
        while len(received) < 30:
            received += ends[own].receive(1)
        assert received == sent[1 - own]


def test_a_dead_end_holds_nobody_up(ends):
    ends[0].to(1).send(b"last words")
    ends[1].to(0).send(bytes(10**7))
    ends[0].close()
    for survivor in ends[1:]:
        survivor.to(0).send(b"anyone there?")
    ends[1].to(0).flush()
    assert ends[1].receive(0) == [b"last words"]
    assert ends[1].receive(0) == []


def test_frames_wait_for_an_end_that_too_many_call_at_once(monkeypatch):
    monkeypatch.setattr(socket, "SOMAXCONN", 1)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(socket_folder()))
        busy, *callers = (stack.enter_context(closing(Lines(folder, end))) for end in range(9))
        for number, caller in enumerate(callers):
            caller.to(0).send(bytes([number]))
        received = []
        while len(received) < len(callers):
            received += busy.receive(1)
    assert sorted(received) == [bytes([number]) for number in range(len(callers))]
