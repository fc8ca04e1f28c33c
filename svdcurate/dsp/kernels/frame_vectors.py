"""A numba SIMD type with one float32 lane for each of 16 frames, and its arithmetic.

A kernel is written as if for one frame, and each operation processes all lanes. Its arrays come
from `allocate_vector_rows`, and have one row per sample or bin and one column per frame. Scalar
operands are broadcast to all lanes.
"""

import operator
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from svdcurate.dsp.kernels.jit import vector_kernel
from svdcurate.dsp.signal import Float32Array

N_LANES = 16
FLOAT32_BYTES = 4
LLVM_VECTOR_TYPE = ir.VectorType(ir.FloatType(), N_LANES)
Vector = Any  # for annotations: values of this type exist only inside kernels


class _VectorType(numba.types.Type):
    """The numba type of a vector of N_LANES float32 values."""

    def __init__(self) -> None:
        super().__init__("Vector")


_VECTOR_TYPE = _VectorType()
_ROWS_TYPE = numba.types.Array(numba.float32, 2, "C")


def _create_data_model(manager: Any, numba_type: Any) -> Any:
    """Return the data model that represents `_VectorType` as an LLVM vector."""
    return models.PrimitiveModel(manager, numba_type, LLVM_VECTOR_TYPE)


register_model(_VectorType)(_create_data_model)


def emit_broadcast(builder: Any, scalar: Any) -> Any:
    """Emit the LLVM instructions that copy the float32 `scalar` to every lane of a vector."""
    vector = builder.insert_element(LLVM_VECTOR_TYPE(None), scalar, ir.IntType(32)(0))
    zero_indices = ir.VectorType(ir.IntType(32), N_LANES)(None)
    return builder.shuffle_vector(vector, vector, zero_indices)


def _build_elementwise_intrinsic(emit_operation: Callable[..., Any], *argument_types: Any) -> Any:
    """Return the signature and code generator of an intrinsic that operates on each lane.

    Parameters
    ----------
    emit_operation : callable
        Accepts an LLVM builder and one vector per argument, and returns the result vector.
    *argument_types : numba types
        Arguments that are not vectors are cast to float32 and broadcast.
    """

    def generate_code(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        vectors = []
        for argument, argument_type in zip(arguments, argument_types, strict=True):
            if argument_type == _VECTOR_TYPE:
                vectors.append(argument)
            else:
                scalar = context.cast(builder, argument, argument_type, numba.float32)
                vectors.append(emit_broadcast(builder, scalar))
        return emit_operation(builder, *vectors)

    return _VECTOR_TYPE(*argument_types), generate_code


def _register_operators(instruction: str, *operators: Any) -> None:
    """Overload each of the binary `operators` for vectors with the LLVM `instruction`."""

    def emit_instruction(builder: Any, left: Any, right: Any) -> Any:
        return getattr(builder, instruction)(left, right, flags=["contract"])

    def define_intrinsic(_typing_context: Any, left: Any, right: Any) -> Any:
        return _build_elementwise_intrinsic(emit_instruction, left, right)

    apply_instruction: Any = intrinsic(define_intrinsic)

    def select_implementation(left, right):  # type: ignore[no-untyped-def]
        # numba requires the same signature as the implementation's, annotations included.
        if _VECTOR_TYPE not in (left, right):
            return None
        return lambda left, right: apply_instruction(left, right)

    for binary_operator in operators:
        overload(binary_operator)(select_implementation)


_register_operators("fadd", operator.add, operator.iadd)
_register_operators("fsub", operator.sub, operator.isub)
_register_operators("fmul", operator.mul, operator.imul)
_register_operators("fdiv", operator.truediv)


def _broadcast_scalar(_typing_context: Any, scalar: Any) -> Any:
    """Return a vector with `scalar` in every lane."""
    return _build_elementwise_intrinsic(lambda _builder, vector: vector, scalar)


def _select_if_greater(
    _typing_context: Any, left: Any, right: Any, if_true: Any, if_false: Any
) -> Any:
    """Return `if_true` in the lanes where `left > right`, and `if_false` in the others.

    Each argument is a vector or a scalar. A comparison with NaN is false.
    """

    def emit_select(builder: Any, left: Any, right: Any, if_true: Any, if_false: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", left, right), if_true, if_false)

    return _build_elementwise_intrinsic(emit_select, left, right, if_true, if_false)


def _emit_row_pointer(context: Any, builder: Any, rows: Any, index: Any) -> Any:
    """Emit the LLVM instructions that compute a vector pointer to `rows[index]`."""
    array = context.make_array(_ROWS_TYPE)(context, builder, rows)
    if context.enable_boundscheck:
        cgutils.do_boundscheck(context, builder, index, builder.extract_value(array.shape, 0))
    return builder.gep(builder.bitcast(array.data, LLVM_VECTOR_TYPE.as_pointer()), [index])


def _load_row(_typing_context: Any, rows: Any, index: Any) -> Any:
    """Return `rows[index]` as a vector.

    Parameters
    ----------
    rows : float32, shape (n_rows, N_LANES), C-contiguous
    index : int
        Non-negative row index.
    """

    def generate_code(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        pointer = _emit_row_pointer(context, builder, *arguments)
        return builder.load(pointer, align=FLOAT32_BYTES)

    return _VECTOR_TYPE(_ROWS_TYPE, numba.int64), generate_code


def _store_row(_typing_context: Any, rows: Any, index: Any, vector: Any) -> Any:
    """Assign `vector` to `rows[index]`.

    Parameters
    ----------
    rows : float32, shape (n_rows, N_LANES), C-contiguous
    index : int
        Non-negative row index.
    vector : Vector
    """

    def generate_code(context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        rows_value, index_value, vector_value = arguments
        pointer = _emit_row_pointer(context, builder, rows_value, index_value)
        builder.store(vector_value, pointer, align=FLOAT32_BYTES)

    return numba.void(_ROWS_TYPE, numba.int64, _VECTOR_TYPE), generate_code


broadcast_scalar: Any = intrinsic(_broadcast_scalar)
select_if_greater: Any = intrinsic(_select_if_greater)
load_row: Any = intrinsic(_load_row)
store_row: Any = intrinsic(_store_row)


@vector_kernel
def allocate_vector_rows(n_rows: int) -> Float32Array:
    """Return an array of zeros in which each row is aligned to a 64-byte cache line.

    Parameters
    ----------
    n_rows : int

    Returns
    -------
    rows : float32, shape (n_rows, N_LANES)
    """
    buffer = np.zeros((n_rows + 1) * N_LANES, np.float32)
    offset = -(np.int64(buffer.ctypes.data) // FLOAT32_BYTES) % N_LANES
    return buffer[offset : offset + n_rows * N_LANES].reshape(n_rows, N_LANES)


@vector_kernel
def select_max(left: Vector, right: Vector) -> Vector:
    """Return the maximum of two vectors in each lane, or `right` if either is NaN."""
    return select_if_greater(left, right, left, right)


@vector_kernel
def select_min(left: Vector, right: Vector) -> Vector:
    """Return the minimum of two vectors in each lane, or `right` if either is NaN."""
    return select_if_greater(right, left, left, right)
