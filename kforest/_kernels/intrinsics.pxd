from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcpy


cdef extern from "intrinsics.h" nogil:
    ctypedef void vectorised "kf_vectorised"
    ctypedef double double8 "kf_double8"
    ctypedef float float16 "kf_float16"
    # Told that these are floats too, Cython would merge them in a fused type.
    ctypedef double float4 "kf_float4"
    ctypedef long double float1 "kf_float1"
    ctypedef long double double1 "double"
    int floor_log2 "kf_floor_log2" (uint64_t positive)
    uint64_t mulhi "kf_mulhi" (uint64_t a, uint64_t b)
    void prefetch "kf_prefetch" (const void* address)


cdef inline int64_t bits_of(double value) noexcept nogil:
    cdef int64_t bits
    memcpy(&bits, &value, 8)
    return bits


cdef inline double from_bits(int64_t bits) noexcept nogil:
    cdef double value
    memcpy(&value, &bits, 8)
    return value


cdef inline void* cache_aligned(void* address) noexcept nogil:
    """The next multiple of 64 bytes. A vector that straddles two cache lines costs double."""
    return <void*> ((<size_t> address + 63) & ~(<size_t> 63))
