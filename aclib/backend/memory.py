"""How much of a device's memory training data may take, unless the user says otherwise."""

import os


def default_budget(total_bytes: int, free_bytes: int, lanes: int) -> int:
    """Return half of one lane's share of the memory, or half of what is free if that is less.

    It is rounded down to a power of two, so that small changes in the free memory do not change how a corpus is
    divided into blocks, and with that the trained model.
    """
    half = max(1, min(total_bytes // lanes, free_bytes) // 2)
    return 1 << (half.bit_length() - 1)


def lanes_on_machine() -> int:
    """Return how many stages the recipe that started this one runs at once."""
    lanes = os.environ.get("ACLIB_LANES", "")
    return max(1, int(lanes)) if lanes.isdecimal() else 1


def lanes_on_gpu() -> int:
    """Return the most stages that share one GPU. A recipe deals its lanes out to the GPUs in turn."""
    gpus = max(1, len(os.environ.get("ACLIB_GPUS", "").split()))
    return -(-lanes_on_machine() // gpus)
