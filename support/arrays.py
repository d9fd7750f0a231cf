"""Names for the array types that cross folders."""

import numpy as np
from numpy.typing import NDArray
lazy from scipy.sparse import csr_array

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Flags = NDArray[np.bool_]
type Sparse = csr_array  # a dataclass can name this without loading SciPy
