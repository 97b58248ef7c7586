"""Print each key of an archive with its size and first value's mean, without aclib. Usage: read_with_h5py.py FILE"""

import sys

import h5py

with h5py.File(sys.argv[1]) as archive:
    offsets = archive["offsets"][:]
    for index, key in enumerate(archive["keys"].asstr()[:]):
        frames = archive["data"][offsets[index] : offsets[index + 1]]
        print(key, *frames.shape, frames[:, 0].mean(), sep="\t")
