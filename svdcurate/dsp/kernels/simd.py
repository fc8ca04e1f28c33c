"""The innermost loop of cross-correlation, in explicit SIMD through numba's extension API.

An auto-vectorised loop loads an unaligned vector for every multiplication. Here the accumulators
stay in registers, and samples that are one vector apart share their loads, which halves the run
time. LLVM lowers the vectors to the instruction set of the host CPU.
"""

from typing import Any

import numba
from llvmlite import binding
from numba.core import cgutils
from numba.extending import intrinsic

from svdcurate.dsp.kernels.frame_vectors import (
    FLOAT32_BYTES,
    LLVM_VECTOR_TYPE,
    N_LANES,
    emit_broadcast,
)


def _has_avx512() -> bool:
    try:
        return bool(binding.get_host_cpu_features().get("avx512f"))
    except RuntimeError:  # LLVM cannot list the features of every CPU
        return False


# As many accumulators as fit in the registers. The count does not affect the order of summation.
_N_ACCUMULATORS = 8 if _has_avx512() else 4
_UNROLL_FACTORS = (4, 2)
LAG_BLOCK_SIZE = N_LANES * _N_ACCUMULATORS


def _add_lag_block(
    _typing_context: Any,
    samples: Any,
    start: Any,
    stop: Any,
    first_lag: Any,
    sums: Any,
    sums_offset: Any,
) -> Any:
    """Add `samples[i] * samples[i + first_lag + k]` to `sums[sums_offset + k]`, for each i and k.

    k ranges from 0 to LAG_BLOCK_SIZE. The caller must check the bounds.

    Parameters
    ----------
    samples : float32, shape (n_samples,), contiguous
    start, stop : int
        Range of i.
    first_lag : int
        Lag in samples for k = 0.
    sums : float32, shape (at least sums_offset + LAG_BLOCK_SIZE,), contiguous
        Updated in place.
    sums_offset : int
    """
    index_type = numba.int64
    signature = numba.void(samples, index_type, index_type, index_type, sums, index_type)
    return signature, _generate_lag_block_code


def _generate_lag_block_code(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
    """Emit the LLVM instructions of `add_lag_block`."""
    samples_array, start, stop, first_lag, sums_array, sums_offset = arguments
    samples_type, _, _, _, sums_type, _ = signature.args
    samples = context.make_array(samples_type)(context, builder, samples_array).data
    sums = context.make_array(sums_type)(context, builder, sums_array).data

    def emit_element_pointer(data: Any, index: Any, vector_offset: int) -> Any:
        """Return a pointer to `data[index + N_LANES * vector_offset]`."""
        return builder.gep(data, [builder.add(index, index.type(N_LANES * vector_offset))])

    def emit_vector_pointer(data: Any, index: Any, vector_offset: int) -> Any:
        element_pointer = emit_element_pointer(data, index, vector_offset)
        return builder.bitcast(element_pointer, LLVM_VECTOR_TYPE.as_pointer())

    def emit_vector_load(data: Any, index: Any, vector_offset: int) -> Any:
        return builder.load(emit_vector_pointer(data, index, vector_offset), align=FLOAT32_BYTES)

    accumulators = [
        cgutils.alloca_once_value(builder, emit_vector_load(sums, sums_offset, vector_offset))
        for vector_offset in range(_N_ACCUMULATORS)
    ]

    def emit_products(index: Any, n_samples: int) -> None:
        """Accumulate the products of `n_samples` samples, N_LANES apart, starting at `index`."""
        lagged_vectors = [
            emit_vector_load(samples, builder.add(index, first_lag), vector_offset)
            for vector_offset in range(_N_ACCUMULATORS + n_samples - 1)
        ]
        for vector_offset in range(n_samples):
            sample = builder.load(emit_element_pointer(samples, index, vector_offset))
            sample_vector = emit_broadcast(builder, sample)
            pairs = zip(accumulators, lagged_vectors[vector_offset:], strict=False)
            for accumulator, lagged_vector in pairs:
                product = builder.fmul(sample_vector, lagged_vector, flags=["contract"])
                total = builder.fadd(builder.load(accumulator), product, flags=["contract"])
                builder.store(total, accumulator)

    for unroll_factor in _UNROLL_FACTORS:
        chunk_length = start.type(N_LANES * unroll_factor)
        n_chunks = builder.sdiv(builder.sub(stop, start), chunk_length)
        with cgutils.for_range(builder, n_chunks) as chunk_loop:
            chunk_start = builder.add(start, builder.mul(chunk_loop.index, chunk_length))
            with cgutils.for_range(builder, start.type(N_LANES)) as sample_loop:
                emit_products(builder.add(chunk_start, sample_loop.index), unroll_factor)
        start = builder.add(start, builder.mul(n_chunks, chunk_length))
    with cgutils.for_range(builder, stop, start=start) as remainder_loop:
        emit_products(remainder_loop.index, 1)

    for vector_offset, accumulator in enumerate(accumulators):
        total = builder.load(accumulator)
        pointer = emit_vector_pointer(sums, sums_offset, vector_offset)
        builder.store(total, pointer, align=FLOAT32_BYTES)


add_lag_block: Any = intrinsic(_add_lag_block)
