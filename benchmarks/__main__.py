"""Measures every target, and writes docs/benchmarks.md: python -m benchmarks [SECTION…]"""

import sys

from benchmarks import audits, canary, disclosure, learners, pam, psi, scale, start, table, training

SECTIONS = {
    "start": ("Start to finish", start.rows),
    "engine": ("Engine", scale.engine_rows),
    "pam": ("Private ad measurement", pam.rows),
    "million": ("A million devices", scale.million_rows),
    "learners": ("Least squares and federated averaging", learners.rows),
    "psi": ("Set intersection", psi.rows),
    "training": ("Vertical training", training.rows),
    "canary": ("Canary probes", canary.rows),
    "disclosure": ("Disclosure protection", disclosure.rows),
    "audits": ("Audits", audits.rows),
}

if __name__ == "__main__":
    if not set(sys.argv[1:]) <= set(SECTIONS):
        sys.exit(f"The sections are: {', '.join(SECTIONS)}.")
    if not table.DATA.is_dir():
        sys.exit(f"The benchmarks read public data from {table.DATA}. See {table.PAGE}.")
    for name in sys.argv[1:] or SECTIONS:
        (title, measure), rows = SECTIONS[name], []
        for row in measure():
            print(row, flush=True)
            rows.append(row)
        table.write(title, rows)
