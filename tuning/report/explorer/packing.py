"""Numbers that plain JSON would make long, or cannot hold. scripts/main.js unpacks them."""

import base64
from typing import Any

import numpy as np


def packed(numbers: Any) -> dict[str, Any]:
    """A float or an array of them, exactly. They may be infinite or NaN."""
    array = np.asarray(numbers, dtype="<f8")
    return {"float64": base64.b64encode(array.tobytes()).decode(), "scalar": array.ndim == 0}
