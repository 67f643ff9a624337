"""Arrays from a file that may be damaged."""

from collections.abc import Mapping

import numpy as np

FARTHEST = 1e7  # metres, which allows for map coordinates
Arrays = Mapping[str, np.ndarray]
_KINDS = {"b": "bui", "u": "ui", "i": "ui", "f": "uif", "U": "U"}  # those that each kind may be stored as


@np.errstate(invalid="ignore")
def checked(
    arrays: Arrays,
    name: str,
    dtype: type,
    shape: tuple[int | None, ...] = (),
    low: float = -FARTHEST,
    high: float = FARTHEST,
    *,
    allow_nan: bool = False,
) -> np.ndarray:
    """The array of that name as `dtype`, or a ValueError. A None in `shape` is any length."""
    array = arrays[name]
    sound = array.dtype.kind in _KINDS[np.dtype(dtype).kind] and array.ndim == len(shape)
    require(sound and all(want in (None, got) for want, got in zip(shape, array.shape, strict=True)), name)
    if dtype is str:
        array.astype(f"<U{array.itemsize // 4}").tobytes().decode(
            "utf-32-le"
        )  # NumPy crashes on other numbers
        return array
    values = array[~np.isnan(array)] if allow_nan else array
    require(not values.size or low <= float(values.min()) <= float(values.max()) <= high, name)
    return array.astype(dtype, copy=False)


def require(sound: object, name: str) -> None:
    if not sound:
        raise ValueError(f"'{name}' has the wrong shape or values")
