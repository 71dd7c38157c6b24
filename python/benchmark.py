"""Times Numba's compilation of some kernels, and their code, with LLVM and with dagr."""

import math
import time
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numpy.typing import NDArray

import dagr.numba

Floats = NDArray[np.float64]
ROUNDS = 3


def mandelbrot(image: Floats) -> float:
    total = 0.0
    for row in range(image.shape[0]):
        for column in range(image.shape[1]):
            point = complex(3 * column / image.shape[1] - 2, 2 * row / image.shape[0] - 1)
            z, steps = 0j, 0
            while steps < 50 and z.real * z.real + z.imag * z.imag < 4:
                z, steps = z * z + point, steps + 1
            total += steps
    return total


def stencil(grid: Floats) -> float:
    new = np.zeros_like(grid)
    for _ in range(20):
        for i in range(1, grid.shape[0] - 1):
            for j in range(1, grid.shape[1] - 1):
                new[i, j] = 0.25 * (grid[i - 1, j] + grid[i + 1, j] + grid[i, j - 1] + grid[i, j + 1])
    return float(new[5, 5])


def expressions(grid: Floats) -> float:
    return float((np.sqrt(grid * grid + 1) - 2 * grid).sum())


def sorting(grid: Floats) -> float:
    return float(np.sort(grid.ravel())[100])


def counting(grid: Floats) -> float:
    counts = {0: 0}
    for value in grid.ravel():
        key = int(value * 1000)
        counts[key] = counts.get(key, 0) + 1
    return float(len(counts))


def seconds(function: Callable[[Floats], Any], data: Floats) -> tuple[float, float]:
    """The time of a call, and its result."""
    start = time.perf_counter()
    result = function(data)
    return time.perf_counter() - start, result


def measure(kernel: str, mode: str) -> tuple[float, float, float]:
    """The time to compile, the time to run, and the result. Numba keeps what it compiles, so it needs a new process."""
    if mode != "LLVM":
        dagr.numba.enable(optimizer=mode == "optimizer")
    data = np.random.default_rng(1).random((600, 600))
    numba.njit(lambda grid: grid.copy())(data)
    function = numba.njit(globals()[kernel])
    first, result = seconds(function, data)
    best = min(seconds(function, data)[0] for _ in range(10))
    return first - best, best, result


def main() -> None:
    from multiprocessing import get_context

    print("| Kernel | LLVM | dagr's code generator | dagr's optimizer too |\n|---|--:|--:|--:|")
    for kernel in (mandelbrot, stencil, expressions, sorting, counting):
        cells, results = [], []
        for mode in ("LLVM", "generator", "optimizer"):
            with get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
                rounds = [pool.apply(measure, (kernel.__name__, mode)) for _ in range(ROUNDS)]
            compiling, running, result = (min(column) for column in zip(*rounds, strict=True))
            cells.append(f"{1000 * compiling:.0f} ms, {1000 * running:.2f} ms")
            results.append(result)
        if not all(math.isclose(result, results[0]) for result in results):
            raise SystemExit(f"{kernel.__name__} gives {results}")
        print(f"| `{kernel.__name__}` | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
