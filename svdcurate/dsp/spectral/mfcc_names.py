"""The names of an MFCC frame's 39 values, in a module that does not import numba."""

_STATIC_NAMES = ["energy", *(f"c{index}" for index in range(1, 13))]
_PREFIXES = ("mfcc_", "mfcc_delta_", "mfcc_delta2_")
MFCC_NAMES = [prefix + name for prefix in _PREFIXES for name in _STATIC_NAMES]
