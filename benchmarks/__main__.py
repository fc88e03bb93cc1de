"""Measures the targets, and rewrites their tables in the docs."""

import argparse
import sys
from collections.abc import Callable, Iterable
from typing import NamedTuple

from benchmarks import (
    attribution,
    audits,
    canary,
    disclosure,
    kernels,
    learners,
    millions,
    mpc,
    mpc_calls,
    pam,
    private_join,
    private_join_leaks,
    psi,
    scale,
    secagg,
    start,
    sum_audits,
    table,
    talk,
    tcp,
    training,
    virtual_time,
)


class Section(NamedTuple):
    title: str
    tables: Callable[[], Iterable[table.Table]]
    page: str = table.PAGE.stem
    needs: str = ""


SECTIONS = {
    "start": Section("Start to finish", start.tables),
    "engine": Section("Engine", scale.engine_tables),
    "time": Section("Virtual time", virtual_time.tables),
    "talk": Section("Talk between actors", talk.tables),
    "tcp": Section("The model against real TCP", tcp.tables, needs="root and iproute2"),
    "kernels": Section("Public-key kernels", kernels.tables),
    "pam": Section("Private ad measurement", pam.tables),
    "million": Section("Millions of devices", millions.tables),
    "nodes": Section("Three nodes", millions.node_tables, needs="root"),
    "learners": Section("Least squares and federated averaging", learners.tables),
    "sum-audits": Section("The audit of private sums", sum_audits.tables),
    "secagg": Section("Secure aggregation", secagg.tables),
    "attribution": Section("Attribution", attribution.tables),
    "psi": Section("Set intersection", psi.tables),
    "mpc": Section("Computing on shares", mpc.tables, needs="`make peers`, with python3.11"),
    "training": Section("Vertical training", training.tables),
    "private-join": Section(
        "Trees on a hidden join", private_join.tables, needs="`make peers`, with python3.10"
    ),
    "canary": Section("Canary probes", canary.tables, needs="torch, transformers and distilgpt2"),
    "disclosure": Section(
        "Disclosure protection", disclosure.tables, needs="`make peers`, with python3.11"
    ),
    "audits": Section("Audits", audits.tables),
    "secagg-sweep": Section("What each round costs", secagg.sweep_tables, "secagg"),
    "attribution-sweep": Section("Noise against budget", attribution.sweep_tables, "attribution"),
    "canary-sweep": Section("What DP-SGD buys", canary.sweep_tables, "canary"),
    "mpc-calls": Section("Rounds and bytes", mpc_calls.tables, "mpc"),
    "join-leaks": Section("Beside split training", private_join_leaks.tables, "private-join"),
}

_DATA = "bank/, mnist/, text/sotu.txt, adult/adult.csv and adult/adult_ctgan_10k.csv"


def _guide() -> str:
    lines = ["sections:"]
    for name, section in SECTIONS.items():
        lines.append(f"  {name:<19}{section.title}, in docs/{section.page}.md")
        if section.needs:
            lines.append(f"  {'':<19}  Needs {section.needs}.")
    return "\n".join([*lines, "", f"Public data is read from {table.DATA}:", f"  {_DATA}"])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        "python -m benchmarks",
        description=__doc__,
        epilog=_guide(),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("sections", nargs="*", metavar="SECTION", help="all, if none is named")
    names = parser.parse_args().sections or list(SECTIONS)
    if not set(names) <= set(SECTIONS):
        parser.error(f"the sections are: {', '.join(SECTIONS)}.")
    if not table.DATA.is_dir():
        sys.exit(f"The benchmarks read public data from {table.DATA}: {_DATA}.")
    for name in names:
        section, tables = SECTIONS[name], []
        for measured in section.tables():
            print(table.markdown(measured), flush=True)
            tables.append(measured)
        if tables:  # A section that was skipped keeps its figures.
            table.write(table.PAGE.with_stem(section.page), section.title, tables)
