"""Print a digest of what each kernel benchmark computes, to compare between two interpreters.

Most of the benchmarks report only a time. Run this under each interpreter, and compare the output.
"""

import argparse
import hashlib
import os
import runpy
import sys
import tempfile
from array import array
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace
from typing import Any

ROOT = Path(os.environ.get("YARDSTICK", Path.home() / ".cache/yardstick"))
# Enough for the later rounds to run as machine code.
ROUNDS = 3


def picture(draw: Callable[[str], object]) -> bytes:
    with tempfile.NamedTemporaryFile() as file:
        draw(file.name)
        return file.read()


def chaos(bench: Any) -> object:
    runner = SimpleNamespace(metadata={}, bench_func=lambda _name, function, *args: function(*args))
    options = {"thickness": 0.25, "width": 256, "height": 256, "iterations": 5000, "rng_seed": 1234}
    return picture(lambda name: bench.main(runner, argparse.Namespace(filename=name, **options)))


def comprehensions(bench: Any) -> object:
    widgets = bench.make_some_widgets()
    return [[widget.widget_id for widget in bench.WidgetTray(1, widgets).sorted_widgets] for _ in range(1500)]


def coroutines(bench: Any) -> object:
    try:
        return bench.fibonacci(22).send(None)
    except StopIteration as stop:
        return stop.value


def deltablue(bench: Any) -> object:
    # Each of its own checks prints when it fails.
    bench.delta_blue(1000)
    return bench.delta_blue.__globals__["planner"].current_mark


def nbody(bench: Any) -> object:
    bench.advance(0.01, 10000)
    return bench.report_energy(), bench.SYSTEM


def pyflate(bench: Any) -> object:
    with (ROOT / "benchmarks/bm_pyflate/data/interpreter.tar.bz2").open("rb") as file:
        field = bench.RBitfield(file)
        field.readbits(16)
        return bench.bzip2_main(field)


def scimark(bench: Any) -> object:
    grid, matrix = (bench.Random(seed).RandomMatrix(bench.ArrayList(40, 40)) for seed in (3, 7))
    bench.SOR_execute(1.25, grid, 10, bench.ArrayList)
    pivot = array("i", [0]) * 40
    bench.LU_factor(matrix, pivot)
    signal = bench.Random(7).RandomVector(2048)
    bench.FFT_transform(2048, signal)
    product, rows = array("d", [0]) * 400, array("i", range(0, 2001, 5))
    columns = array("i", (index * 7 % 2048 for index in range(2000)))
    bench.SparseCompRow_matmult(400, product, signal, rows, columns, signal, 10)
    return grid.data, matrix.data, pivot, signal, product, bench.MonteCarlo(20000)


KERNELS: dict[str, Callable[[Any], object]] = {
    "chaos": chaos,
    "comprehensions": comprehensions,
    "coroutines": coroutines,
    "crypto_pyaes": lambda bench: bench.pyaes.AESModeOfOperationCTR(bench.KEY).encrypt(bench.CLEARTEXT),
    "deltablue": deltablue,
    "fannkuch": lambda bench: bench.fannkuch(8),
    "float": lambda bench: bench.benchmark(30000),
    "generators": lambda bench: list(bench.tree(range(20000))),
    "nbody": nbody,
    "nqueens": lambda bench: list(bench.n_queens(7)),
    "pyflate": pyflate,
    "raytrace": lambda bench: picture(lambda name: bench.bench_raytrace(1, 60, 60, name)),
    "richards": lambda bench: (bench.Richards().run(1), bench.taskWorkArea.holdCount, bench.taskWorkArea.qpktCount),
    "scimark": scimark,
    "spectral_norm": lambda bench: bench.eval_AtA_times_u(bench.eval_AtA_times_u([1] * 130)),
}


def main() -> None:
    sys.path[:0] = [str(Path(__file__).parent / "yardstick/standin"), str(ROOT / "site")]
    for name, compute in KERNELS.items():
        bench = SimpleNamespace(**runpy.run_path(str(ROOT / f"benchmarks/bm_{name}/run_benchmark.py")))
        results = [repr(compute(bench)) for _ in range(ROUNDS)]
        print(name, hashlib.sha256(repr(results).encode()).hexdigest()[:16])
    # The stand-in for pyperf prints the peak memory at exit, which differs.
    sys.stdout.flush()
    os._exit(0)


if __name__ == "__main__":
    main()
