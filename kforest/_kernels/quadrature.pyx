"""What a Jacobi matrix says about the measure whose moments it shares (Golub and Meurant 2010)."""

import numpy as np

from libc.math cimport M_PI, fabs, sqrt
from libc.stdint cimport int64_t

from .interrupt cimport poll_between
from .intrinsics cimport vectorised

# `_mass_below` integrates over heights y above the real axis, by the trapezoid rule in log y from
# e⁻²⁵ ≈ 10⁻¹¹ to 10⁸. The error is about 4 exp(−π² / spacing), or 10⁻⁸.
cdef enum:
    N_HEIGHTS = 88

cdef double SPACING = 0.5
cdef double TAIL = 1 / np.expm1(SPACING)  # beyond either end, the terms fall geometrically
cdef double HEIGHTS[N_HEIGHTS]
HEIGHTS = np.exp(SPACING * np.arange(N_HEIGHTS) - 25)

# Clamps that keep the recurrence finite where t is a Ritz value, or far outside the spectrum.
cdef double TINY = 1e-60, VAST = 1e100


def radau_bracket(const double[:] alpha, const double[:] beta, const double[::1] points):
    """Bound the mass below each point, over all probability measures with these α and β.

    The Gauss-Radau rule with a node at t gives both bounds (Chebyshev, Markov and Stieltjes): its
    mass below t, without and with that node's. The matrix must have a norm of the order of 1.
    """
    result = np.empty((2, points.shape[0]))
    cdef double[:, ::1] bounds = result
    cdef double t, pivot, square, total, middle
    cdef int64_t i, k, size = 1
    with nogil:
        while size < alpha.shape[0] and beta[size - 1] > 0:
            size += 1
        for i in range(points.shape[0]):
            t, pivot, square, total = points[i], 1, 1, 1
            for k in range(size):  # the pivots of T − t are the ratios of successive polynomials
                pivot = alpha[k] - t - (beta[k - 1] ** 2 / pivot if k else 0)
                pivot = pivot if fabs(pivot) > TINY else TINY
                square = min(square * (pivot / max(beta[k], TINY)) ** 2, VAST)
                total += square
            # The node at t has the mass 1 / Σ p_k(t)², of the orthonormal polynomials.
            _mass_below(alpha, beta, size, t, beta[size - 1] ** 2 / pivot, &middle)
            bounds[0, i], bounds[1, i] = middle - 0.5 / total, middle + 0.5 / total
            poll_between(i * size, (i + 1) * size)
    return result


cdef vectorised _mass_below(
    const double[:] alpha, const double[:] beta, int64_t size, double t, double last, double* mass
) noexcept nogil:
    """½ − ∫ Re G(t + iy) dy / π, which takes half of a node at t. G is a continued fraction.

    It is the Stieltjes transform of the Jacobi matrix with one more row, whose diagonal entry is
    t + `last`. That takes O(size) work for each height, where the rule's nodes would take O(size²).
    """
    cdef double real[N_HEIGHTS]
    cdef double imag[N_HEIGHTS]
    cdef double factor, centre, square, total = 0
    cdef int64_t j, k
    for j in range(N_HEIGHTS):
        real[j], imag[j] = last, HEIGHTS[j]
    for k in range(size - 1, -1, -1):
        centre, square = alpha[k] - t, beta[k] * beta[k]
        for j in range(N_HEIGHTS):
            factor = square / (real[j] * real[j] + imag[j] * imag[j])
            real[j], imag[j] = centre - factor * real[j], HEIGHTS[j] + factor * imag[j]
    for j in range(N_HEIGHTS):
        factor = 1 + TAIL * (j == 0 or j == N_HEIGHTS - 1)
        total += factor * HEIGHTS[j] * real[j] / (real[j] * real[j] + imag[j] * imag[j])
    mass[0] = 0.5 - SPACING / M_PI * total


def pool(const double[:, ::1] alpha, const double[:, ::1] beta, const double[::1] shares):
    """Return α and β for a mixture of the measures in the columns, with the same moments exact.

    These are Lanczos steps on the direct sum of their Jacobi matrices.
    """
    cdef int64_t step, k, j, size = alpha.shape[0], width = alpha.shape[1]
    vectors, result = np.zeros((2, size + 3, width)), np.zeros((2, size))
    vectors[0, 1] = np.sqrt(shares)
    cdef double[:, :, ::1] v = vectors  # row k + 1 is entry k, so both ends are padded
    cdef double[:, ::1] pooled = result
    cdef double[::1] sums = np.empty(width)
    cdef double norm = 0, product
    cdef int now
    with nogil:
        for step in range(size):
            now, product = step & 1, 0
            sums[:] = 0
            for k in range(step + 2):
                for j in range(width):
                    v[1 - now, k + 1, j] = (
                        alpha[min(k, size - 1), j] * v[now, k + 1, j]
                        + beta[max(k - 1, 0), j] * v[now, k, j]
                        + beta[min(k, size - 1), j] * v[now, k + 2, j]
                        - norm * v[1 - now, k + 1, j]
                    )
                    sums[j] += v[1 - now, k + 1, j] * v[now, k + 1, j]
            for j in range(width):
                product, sums[j] = product + sums[j], 0
            for k in range(1, step + 3):
                for j in range(width):
                    v[1 - now, k, j] -= product * v[now, k, j]
                    sums[j] += v[1 - now, k, j] * v[1 - now, k, j]
            norm = 0
            for j in range(width):
                norm += sums[j]
            pooled[0, step], pooled[1, step] = product, sqrt(norm)
            if (norm := sqrt(norm)) == 0:
                break
            product = 1 / norm
            for k in range(1, step + 3):
                for j in range(width):
                    v[1 - now, k, j] *= product
            poll_between(step * size * width, (step + 1) * size * width)
    return result
