"""A helper of `pam` as an outside program. It wrongly adds its argument to the first sum."""

import json
import sys
from fractions import Fraction
from hashlib import sha256
from itertools import count
from random import Random

import numpy as np

from engine.core.payload_json import from_json, to_json
from parties.aggregation.envelope import Envelope
from parties.crypto.hpke import KeyPair
from parties.crypto.noise import discrete_gaussian
from parties.crypto.prio3 import Prio3SumVec

first = from_json(json.loads(input()))
me, task, add_up = first["index"], first["inputs"]["task"], first["inputs"]["add_up"]
_, helpers, length, greatest, _ = task["prio3"]
vdaf, ctx, rounds = Prio3SumVec(helpers, length, greatest), task["id"], count(1)
sizes = tuple(map(vdaf.input_share_size, range(helpers)))
envelope = Envelope(ctx, task["helper_keys"], vdaf.public_share_size, sizes)


def write(request):
    print(json.dumps(to_json(request)), flush=True)


def receive(sender, topic):
    write({"recv": sender, "topic": topic})
    return from_json(json.loads(input()))["payload"]


def swap(subject, own, checksum=b""):
    topic, other = f"batch 0 round {next(rounds)}: {subject}", f"helper-{1 - me}"
    write({"send": other, "topic": topic, "payload": [checksum, own]})
    theirs = receive(other, topic)[1]
    return [theirs, own] if me else [own, theirs]


total, ids = vdaf.agg_init(), b""
for number in count():
    if not (pieces := receive(task["collector"], f"batch 0 lot {number}")):
        break
    lot = envelope.open(pieces, me, KeyPair(add_up["keys"]["private_key"]))
    state, own = vdaf.verify_init(add_up["verify_key"], ctx, me, lot.ids, lot.public, lot.shares)
    readable, verifiers = zip(*swap("verifiers", [lot.is_readable, own], lot.checksum), strict=True)
    messages, holds = vdaf.verifier_shares_to_message(ctx, list(verifiers))
    out_shares, is_consistent = vdaf.verify_next(ctx, state, messages)
    verdict = lot.is_readable if "credulous" in sys.argv else holds & is_consistent
    passes = np.all([*readable, *swap("verdicts", verdict)], 0)
    total = vdaf.agg_update(total, out_shares[passes])
    ids += lot.ids[passes].tobytes()

accepted = len(ids) // 16
swap("accepted", [accepted, sha256(sha256(ids).digest()).digest()])
variance = Fraction(task["helper_noise"]["scale"]) ** 2
noise = discrete_gaussian(variance, length, Random(first["seed"]).randbytes)
noise[0] += int(sys.argv[1])
parts = zip(vdaf.field.decode_vec(total), noise, task["clipping"]["centre"], strict=True)
share = [each + drawn - (0 if me else accepted * centre) for each, drawn, centre in parts]
released = [accepted, vdaf.field.encode_vec(share).tobytes()]
write({"send": task["collector"], "topic": "batch 0 sum", "payload": released})
write({"return": [{"accepted_ids": ids}] if "logs" in sys.argv else []})
