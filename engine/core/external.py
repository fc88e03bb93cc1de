"""An outside program in a party's place: a coroutine that makes its requests for it.

docs/external.md has the protocol. The lines come from a `Child` or, in a replay, a `Playback`.
"""

import dataclasses
import inspect
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from functools import partial
from typing import Any

import msgspec

from engine.core.adversary import AdversaryResult, Program
from engine.core.child import Child, Command
from engine.core.codec import as_typed, decode, encode_message
from engine.core.party import Party
from engine.core.payload_json import from_json, to_json
from engine.core.state import State
from engine.core.transcript import Playback, Transcript
from engine.util.cautions import warn
from engine.util.errors import Abort, Timeout
from engine.util.text import clipped, printable

Source = Command | Sequence[Transcript]
"""What to run or, in a replay, what it wrote."""
_LONGEST_REASON = 2000


class _Request(msgspec.Struct, forbid_unknown_fields=True):
    pass


class _Send(_Request):
    send: str | list[str]
    topic: str
    payload: Any


class _Sleep(_Request):
    sleep: float


class _Recv(_Request):
    recv: str
    topic: str
    timeout_s: float | None = None


class _Next(_Request):
    next: str | list[str]
    topics: list[str]
    timeout_s: float | None = None


class _Return(_Request):
    value: Any = msgspec.field(name="return")


class _Abort(_Request):
    abort: str


_REQUESTS: dict[str, type[_Request]] = {
    "send": _Send,
    "sleep": _Sleep,
    "recv": _Recv,
    "next": _Next,
    "return": _Return,
    "abort": _Abort,
}


class Externals:
    """The outside programs of one host."""

    def __init__(self, sources: Mapping[int, Source]) -> None:
        self.transcripts = {
            party: [] if isinstance(source, Command) else list(source)
            for party, source in sources.items()
        }
        self._sources = sources
        self._children = ExitStack()

    def program(self, own: Program, name: str, state: State) -> Program:
        """For a party that starts, or starts again. `own` is the program that it replaces."""
        source = self._sources[state.ids.start]
        if not isinstance(source, Command):
            return played_back(source, own)

        def start(first_line: bytes) -> Child:
            self.transcripts[state.ids.start].append(transcript := Transcript())
            child = Child(name, source, state, transcript, _goes_on)
            self._children.callback(child.close)
            child.write(first_line)
            return child

        return partial(_as_external, start, own)

    def close(self) -> None:
        self._children.close()


def played_back(transcripts: Sequence[Transcript], own: Program) -> Program:
    return partial(_as_external, partial(Playback, transcripts), own)


async def _as_external(
    start: Callable[[bytes], Child | Playback], own: Program, me: Party, /, **inputs: object
) -> AdversaryResult:
    seed, payloads = me.random_bytes(32).hex(), dict(_as_payloads(inputs))
    first_line = _line({"name": me.name, "index": me.index, "seed": seed, "inputs": payloads})
    with closing(start(first_line)) as program:
        while True:
            line = program.read()
            try:
                request = _parse(line)
            except (ValueError, RecursionError) as error:
                raise program.failure("wrote a line that is no request", str(error)) from None
            if isinstance(request, _Return):
                if problem := program.let_exit():
                    warn(f"The outside program of {me.name} {problem}.", public=True)
                return _result(request.value, own)
            if isinstance(request, _Abort):
                program.let_exit()
                raise Abort(printable(clipped(request.abort, _LONGEST_REASON)))
            try:
                answer = await _carry_out(request, me)
            except (ValueError, TypeError) as error:
                raise program.failure("made a request that cannot be met", str(error)) from None
            if answer is not None:
                program.write(_line(answer | {"now_s": me.now_s}))


async def _carry_out(request: _Request, me: Party) -> dict[str, object] | None:
    """Returns the answer, if the program waits for one."""
    try:
        match request:
            case _Send(who, topic, payload):
                await me.send(who, topic, payload)
            case _Sleep(seconds):
                await me.sleep(seconds)
            case _Recv(sender, topic, timeout_s):
                payload = await me.recv(sender, topic, timeout_s)
                return {"sender": sender, "topic": topic, "payload": payload}
            case _Next(who, topics, timeout_s):
                first = await me.next(who, topics, timeout_s)
                return {"sender": first.sender, "topic": first.topic, "payload": first.payload}
    except Timeout:
        return {"timeout": True}
    return None


def _parse(line: str) -> _Request:
    fields = json.loads(line)
    verbs = _REQUESTS.keys() & fields.keys() if isinstance(fields, dict) else set()
    if len(verbs) != 1:
        raise ValueError(f"A request is an object with one of these keys: {', '.join(_REQUESTS)}.")
    return msgspec.convert(from_json(fields), _REQUESTS[verbs.pop()])


def _goes_on(line: str) -> bool:
    with suppress(ValueError, RecursionError):
        return isinstance(_parse(line), _Send | _Sleep)
    return False


def _line(fields: Mapping[str, object]) -> bytes:
    return json.dumps(to_json(fields), allow_nan=False).encode() + b"\n"


def _as_payloads(inputs: Mapping[str, Any]) -> Iterator[tuple[str, object]]:
    """Those that a payload could hold, as they would arrive."""
    for name, value in inputs.items():
        with suppress(TypeError, ValueError, RecursionError):
            yield name, decode(encode_message(_with_stand_ins(value)))


def _with_stand_ins(value: Any) -> object:
    """At any depth, an object may name its own stand-in. A `partial`'s is its keywords."""
    if hasattr(type(value), "as_payload"):
        return value.as_payload()
    if isinstance(value, partial):
        return dict(_as_payloads(value.keywords))
    if isinstance(value, list | tuple):
        return [_with_stand_ins(item) for item in value]
    if isinstance(value, dict):
        return {key: _with_stand_ins(item) for key, item in value.items()}
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        names = (field.name for field in dataclasses.fields(value))
        return {name: _with_stand_ins(getattr(value, name)) for name in names}
    return value


def _result(value: object, own: Program) -> AdversaryResult:
    """It counts as the result of the party's own program if it fits that one's annotation."""
    try:
        kind = inspect.signature(own, eval_str=True).return_annotation
        value = value if kind is inspect.Signature.empty else as_typed(value, kind)
    except (ValueError, TypeError, NameError):
        return AdversaryResult(value, [])
    return AdversaryResult(value, [value])
