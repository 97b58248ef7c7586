"""PReLU and max pooling on vectors.

A window is `down` times by `across` bands, each 1 or 2. Its places are numbered as in a window of 2 x 2: 0 and 1
at the first time, 2 and 3 at the second. A code holds the winner's place, plus NEGATIVE if its input was negative.
"""

from aclib.backend.cpu.jit import inline
from aclib.backend.cpu.simd import Floats, if_less

NEGATIVE = 4


@inline
def activate(z: Floats, slope: Floats, place: int) -> tuple[Floats, Floats]:
    return if_less(z, 0, z * slope, z), if_less(z, 0, place + NEGATIVE, place)


@inline
def better(first: tuple[Floats, Floats], second: tuple[Floats, Floats]) -> tuple[Floats, Floats]:
    return if_less(first[0], second[0], second[0], first[0]), if_less(first[0], second[0], second[1], first[1])


@inline
def activate_and_pool(z0: Floats, z1: Floats, z2: Floats, z3: Floats, slope: Floats) -> tuple[Floats, Floats]:
    upper = better(activate(z0, slope, 0), activate(z1, slope, 1))
    return better(upper, better(activate(z2, slope, 2), activate(z3, slope, 3)))


@inline
def activate_and_pool_pair(first: Floats, second: Floats, slope: Floats, second_place: int) -> tuple[Floats, Floats]:
    return better(activate(first, slope, 0), activate(second, slope, second_place))


@inline
def deactivate(delta: Floats, y: Floats, code: Floats, slope: Floats) -> tuple[Floats, Floats, Floats]:
    """The winner's gradient, its place, and the slope's gradient times the slope."""
    gradient = if_less(code, NEGATIVE, delta, delta * slope)
    return gradient, if_less(code, NEGATIVE, code, code - NEGATIVE), if_less(code, NEGATIVE, 0, delta * y)


@inline
def spread(gradient: Floats, place: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """The gradient at each of the window's four places."""
    upper, lower = if_less(place, 2, gradient, 0), if_less(place, 2, 0, gradient)
    return (
        if_less(place, 1, upper, 0),
        if_less(place, 1, 0, upper),
        if_less(place, 3, lower, 0),
        if_less(place, 3, 0, lower),
    )
