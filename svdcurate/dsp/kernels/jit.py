"""Decorators that compile kernels with numba and cache the machine code on disk."""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, Self, cast

import numba
from numba.core.caching import CompileResultCacheImpl, FunctionCache, UserProvidedCacheLocator
from platformdirs import user_cache_path

from svdcurate.io.fingerprint import compute_code_fingerprint

# These flags let LLVM reorder sums for SIMD, but preserve the semantics of NaN and infinity.
_VECTOR_FASTMATH_FLAGS = {"reassoc", "contract", "nsz"}


class _FingerprintLocator(UserProvidedCacheLocator):
    """Locates a kernel's machine code by the fingerprint of its source code alone.

    numba's locators use the source file's path, so each installation would compile anew, and they
    ignore changes in the modules that the file imports.
    """

    @classmethod
    def from_function(cls, py_func: Callable[..., Any], py_file: str) -> Self:
        """Return the locator of the kernel `py_func`, which is defined in `py_file`."""
        locator = cls(py_func, py_file)
        cache_root = os.environ.get("NUMBA_CACHE_DIR") or user_cache_path("svdcurate") / "kernels"
        locator._cache_path = str(Path(cache_root, compute_code_fingerprint(py_func.__module__)))
        return locator


class _FingerprintCacheImpl(CompileResultCacheImpl):
    _locator_classes = [_FingerprintLocator]


class _FaultTolerantCache(FunctionCache):
    """A numba cache that treats a corrupt entry as a miss, and ignores write errors."""

    _impl_class = _FingerprintCacheImpl

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """Return the cached machine code for `sig`, or None if it is missing or corrupt."""
        try:
            return super().load_overload(sig, target_context)
        except Exception:  # unpickling can raise any exception
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        """Cache the machine code for `sig`, unless writing fails, for example on a full disk."""
        with suppress(OSError):
            super().save_overload(sig, data)


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile `function` with floating-point operations in source order.

    Use this where rounding errors matter, such as for times that are rounded to sample indices.
    """
    return _compile_cached_kernel(function, fastmath=False)


def vector_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile `function`, and allow the compiler to reorder floating-point operations for SIMD."""
    return _compile_cached_kernel(function, fastmath=_VECTOR_FASTMATH_FLAGS)


def _compile_cached_kernel[Function: Callable[..., Any]](
    function: Function, *, fastmath: bool | set[str]
) -> Function:
    """Return a numba dispatcher that compiles `function` on first call and caches it on disk."""
    dispatcher = numba.njit(function, fastmath=fastmath, nogil=True, error_model="numpy")
    cast(Any, dispatcher)._cache = _FaultTolerantCache(function)  # what `cache=True` would set
    return cast(Function, dispatcher)
