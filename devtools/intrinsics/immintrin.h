/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Stands in for the compiler's header in builds with the tests. DPDK includes all of x86's
 * intrinsics in every file, and reading those past AVX2 is over a third of such a build's time.
 */

#if defined(__clang__) || defined(__AVX512F__)
#include_next <immintrin.h>
#elif !defined(_IMMINTRIN_H_INCLUDED)
#define _IMMINTRIN_H_INCLUDED
#include <smmintrin.h>
#include <x86gprintrin.h>

#include <avxintrin.h>

#include <avx2intrin.h>
#endif
