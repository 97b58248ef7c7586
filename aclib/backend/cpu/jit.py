"""How the CPU kernels are compiled. Importing this costs a third of a second, so only kernel modules do."""

from collections.abc import Callable
from typing import Any

import numba

# Sums may be reordered, so that they vectorise; NaN and infinity keep their meaning, so that divergence shows.
FAST_MATH = {"reassoc", "contract", "nsz", "arcp"}


def kernel(function: Callable[..., Any]) -> Any:
    return numba.njit(function, cache=True, nogil=True, fastmath=FAST_MATH, error_model="numpy")
