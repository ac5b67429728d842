/* What Cython cannot spell. */
#include <stdint.h>

#if SIZE_MAX < UINT64_MAX
#error "kforest needs a 64-bit Python"
#endif

#if !defined(__GNUC__) && !defined(__clang__)
#error "kforest needs GCC or Clang, for their vector types"
#endif

/* The high half of a 64 x 64 bit product. */
#define kf_mulhi(a, b) ((uint64_t)(((unsigned __int128)(a) * (uint64_t)(b)) >> 64))
#define kf_floor_log2(positive) (63 - __builtin_clzll(positive))
/* The empty asm keeps GCC from dropping a function that only prefetches. */
#define kf_prefetch(address) \
    do { __builtin_prefetch(address, 0, 2); __asm__ volatile(""); } while (0)

/* A return type that compiles its function three times and picks the vector width at load time.
   Without fused multiply-adds, all copies round alike. The choice is an ifunc, which macOS,
   Windows and musl lack. Clang 14 accepts the attribute, but its kernels then crash. */
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__)
#define kf_vectorised __attribute__((flatten, target_clones("avx512f", "avx2", "default"))) void
#else
#define kf_vectorised void
#endif

/* Independent problems side by side, one in each lane. They take +, -, * and / lane by lane, also
   with a plain number. Only pointers to them may cross a call, whose convention varies. */
typedef double kf_double8 __attribute__((vector_size(64), aligned(8)));
typedef float kf_float16 __attribute__((vector_size(64), aligned(4)));
typedef float kf_float4 __attribute__((vector_size(16), aligned(4)));
typedef float kf_float1;
