"""Cryptography as a library: arrays and bytes in, arrays and bytes out.

Nothing here imports the engine, sends a message or draws randomness of its own. The caller passes
random bytes in, which is why a run replays from its seed. Most functions take a row for each report
or item, so that one call serves thousands of devices.

- Private sums: `prio3` and `moments` rest on `flp` (the proof), `circuits` (what is proved),
  `polynomial` and `field`. Their pseudorandomness comes from `derivation`, `xof` and `keccak`.
- Set intersection: `oprf` rests on `ot_extension`, `okvs`, `base_ot` and `blocks`. `active_oprf`
  holds against a cheat, with `active_ot` and `linear_code`.
- Secure aggregation: `shamir` shares secrets, and `masks` expands them.
- `replicated` shares among three parties, and `and_proof` verifies their products.
- `hpke` encrypts, `x25519` agrees on keys, and `noise` gives differential privacy.
- `kernel` and `compiler` compile the inner loops with numba. `modular` gives them field elements,
  and `lanes` several of those at once.

Only what `prio3`, `moments`, `hpke`, `x25519`, `shamir`, `masks` and `noise` list in `__all__` is
public. None of it claims to run in constant time.
"""
