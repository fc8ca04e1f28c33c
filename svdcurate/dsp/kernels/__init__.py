"""The numba decorators, and the SIMD primitives that kernels share."""
