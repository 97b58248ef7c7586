"""How the CPU kernels are compiled. Importing this costs a third of a second, so only kernel modules do."""

from collections.abc import Callable
from typing import Any

import numba

# Sums may be reordered, so that they vectorise; NaN and infinity keep their meaning, so that divergence shows.
FAST_MATH = {"reassoc", "contract", "nsz", "arcp"}


def kernel(function: Callable[..., Any]) -> Any:
    return numba.njit(function, cache=True, nogil=True, fastmath=FAST_MATH, error_model="numpy")


def exact_kernel(function: Callable[..., Any]) -> Any:
    """A kernel that rounds after every operation, as NumPy does."""
    return numba.njit(function, cache=True, nogil=True, error_model="numpy")


def inline(function: Callable[..., Any]) -> Any:
    """A helper of kernels, which becomes part of each."""
    return numba.njit(function, forceinline=True, error_model="numpy")
