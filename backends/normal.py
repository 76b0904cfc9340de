"""The normal distribution's quantiles, in code that Numba can compile.

The coefficients, highest power first, are those of Wichura's algorithm AS241 (Applied Statistics
37, 1988), which Python's `statistics` uses too.
"""

import math

# fmt: off
_CENTRE_ABOVE = (
    2509.0809287301227, 33430.57558358813, 67265.7709270087, 45921.95393154987,
    13731.69376550946, 1971.5909503065513, 133.14166789178438, 3.3871328727963665,
)
_CENTRE_BELOW = (
    5226.495278852854, 28729.085735721943, 39307.89580009271, 21213.794301586597,
    5394.196021424751, 687.1870074920579, 42.31333070160091, 1.0,
)
_TAIL_ABOVE = (
    0.0007745450142783414, 0.022723844989269184, 0.2417807251774506, 1.2704582524523684,
    3.6478483247632045, 5.769497221460691, 4.630337846156546, 1.4234371107496835,
)
_TAIL_BELOW = (
    1.0507500716444169e-09, 0.0005475938084995345, 0.015198666563616457, 0.14810397642748008,
    0.6897673349851, 1.6763848301838038, 2.053191626637759, 1.0,
)
_FAR_TAIL_ABOVE = (
    2.0103343992922881e-07, 2.7115555687434876e-05, 0.0012426609473880784, 0.026532189526576124,
    0.29656057182850487, 1.7848265399172913, 5.463784911164114, 6.657904643501103,
)
_FAR_TAIL_BELOW = (
    2.0442631033899397e-15, 1.421511758316446e-07, 1.8463183175100548e-05, 0.0007868691311456133,
    0.014875361290850615, 0.1369298809227358, 0.599832206555888, 1.0,
)
# fmt: on


def quantile(share: float) -> float:
    """The value that this share of a standard normal lies below."""
    offset = share - 0.5
    if abs(offset) <= 0.425:
        x = 0.180625 - offset * offset
        return _polynomial(_CENTRE_ABOVE, x) * offset / _polynomial(_CENTRE_BELOW, x)
    x = math.sqrt(-math.log(share if offset < 0 else 1.0 - share))
    if x <= 5.0:
        size = _polynomial(_TAIL_ABOVE, x - 1.6) / _polynomial(_TAIL_BELOW, x - 1.6)
    else:
        size = _polynomial(_FAR_TAIL_ABOVE, x - 5.0) / _polynomial(_FAR_TAIL_BELOW, x - 5.0)
    return -size if offset < 0 else size


def _polynomial(coefficients: tuple[float, ...], x: float) -> float:
    value = 0.0
    for coefficient in coefficients:
        value = value * x + coefficient
    return value
