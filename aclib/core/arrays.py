"""Names for arrays on the host, which say what each holds."""

import numpy as np
from numpy.typing import NDArray

Samples = NDArray[np.float32]
"""One channel of audio within -1 to 1: `(samples,)`."""

Matrix = NDArray[np.float32]
"""A row per frame or example: `(rows, values)`. Weights of any rank go by this name too."""

Indices = NDArray[np.int64]
"""Places in another array, or counts of them."""

Mask = NDArray[np.bool_]
"""Which items of another array are meant."""
