/* The inner loops of the analogy search. Each operation rounds once, so all builds give the same bits. */
#include <math.h>
#include <stddef.h>

/* The dynamic loader of glibc selects the AVX2 build if the CPU supports it. */
#if defined(__x86_64__) && defined(__GLIBC__)
#define MULTIVERSIONED static __attribute__((target_clones("avx2", "default")))
#else
#define MULTIVERSIONED static
#endif

/* Keeps the quotient of 3CosMul finite. gensim uses the same value. */
static const float EPSILON = 1e-6f;

enum { GROUP_SIZE = 64 };

static inline float compute_score(float relation, float cosine, int multiply) {
    return multiply ? relation * cosine : relation + cosine;
}

/* Write the term of each score that depends only on A and B to `relations`, and return its maximum. */
MULTIVERSIONED float compute_relations(const float *a, const float *b, float *relations, ptrdiff_t width,
                                       int multiply) {
    float maximum = -INFINITY;
#pragma omp simd reduction(max : maximum)
    for (ptrdiff_t j = 0; j < width; j++) {
        float relation = multiply ? b[j] / (a[j] + EPSILON) : b[j] - a[j];
        relations[j] = relation;
        maximum = relation > maximum ? relation : maximum;
    }
    return maximum;
}

/* Return the first index from `start` whose score exceeds `threshold`, or else `width`. */
MULTIVERSIONED ptrdiff_t find_score_above(const float *relations, const float *c, ptrdiff_t start,
                                          ptrdiff_t width, float threshold, int multiply) {
    /* No early exit within a group, so that it is vectorised. A count is cheaper than a logical OR. */
    for (; start + GROUP_SIZE <= width; start += GROUP_SIZE) {
        int count = 0;
        if (multiply)
            for (int j = 0; j < GROUP_SIZE; j++) count += relations[start + j] * c[start + j] > threshold;
        else
            for (int j = 0; j < GROUP_SIZE; j++) count += relations[start + j] + c[start + j] > threshold;
        if (count) break;
    }
    while (start < width && !(compute_score(relations[start], c[start], multiply) > threshold)) start++;
    return start;
}
