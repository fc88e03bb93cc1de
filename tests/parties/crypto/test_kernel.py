import os
import subprocess
import sys
from pathlib import Path

from parties.crypto import compiler, field, kernel, lanes, limbs, modular, radix

SCRIPT = """
import numpy as np
from parties.crypto.kernel import kernel

@kernel
def add(x):
    x[0] = x[0] + x[1]

for x in np.array([5, 3], "<u8"), np.frombuffer(bytearray(25), "<u8", offset=1)[::-2]:
    x[:] = 5, 3
    add(x.view("V8"))
    print(x[0])
"""


def test_the_cache_is_reused_until_the_shared_code_changes(tmp_path):
    package = tmp_path / "parties" / "crypto"
    package.mkdir(parents=True)
    (package.parent / "__init__.py").touch()
    for module in (compiler, field, kernel, lanes, limbs, modular, radix):
        source = Path(module.__file__)
        (package / source.name).write_bytes(source.read_bytes())
    (tmp_path / "script.py").write_text(SCRIPT)
    cache = tmp_path / "cache"

    def run():
        env = os.environ | {"NUMBA_CACHE_DIR": str(cache), "PYTHONDONTWRITEBYTECODE": "1"}
        sums = subprocess.check_output([sys.executable, tmp_path / "script.py"], env=env)
        return sums.split(), [path.stat().st_mtime_ns for path in cache.rglob("*.nbc")]

    sums, compiled = run()
    assert (sums, len(compiled)) == ([b"8", b"8"], 1)
    assert run() == (sums, compiled)

    with (package / "modular.py").open("a") as file:
        file.write("_add.__code__ = _sub.__code__\n")
    assert run()[0] == [b"2", b"2"]


def test_a_party_that_runs_no_kernel_imports_no_numba():
    code = """
import sys, parties.aggregation, parties.pam.publisher
from parties.crypto.prio3 import Prio3SumVec
Prio3SumVec(2, 3, 5).field.encode_vec([1])
parties.aggregation.ids.IdTable()
print({"numba", "llvmlite"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
