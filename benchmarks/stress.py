"""Every bundled scenario and variant under many fault plans: python -m benchmarks.stress [RUNS]"""

import sys

from engine.cli import main

_PAM = "pam --devices 60 --features 3 --min-batch 20 --test-fraction 0"
CASES = [
    *(
        f"{_PAM} --variant {variant} --shards {shards}"
        for variant in ("no-nonce", "nonce-zkp", "nonce-xor")
        for shards in (1, 2)
    ),
    "linreg --devices 60 --min-batch 20",
    "fedavg --devices 30 --rounds 2 --min-batch 10 --test-fraction 0",
    "psi --ids 50",
    "psi --ids 50 --owners 2 --linkage pairwise",
    "vertical --epochs 1 --no-alone",
    "canary --digits 5 --insertions 0,2 --neighbours 50 --held-out 0",
    *(f"dp-audit --trials 40 --variant {each}" for each in ("no-nonce", "nonce-zkp", "nonce-xor")),
    "disclosure --rows 50 --iterations 3",
]
"""Small, since a plan's worth lies in its faults and not in the size of the crowd."""

if __name__ == "__main__":
    runs = sys.argv[1] if sys.argv[1:] else "1000"
    codes = []
    for case in CASES:
        print(f"\n$ partysim stress {case}", flush=True)
        codes.append(main(["stress", *case.split(), "--runs", runs]))
    sys.exit(max(codes))
