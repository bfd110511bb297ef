"""Updates the best candidate for each analogy question, by 3CosAdd or 3CosMul, from a block of cosines."""

from libc.stdint cimport int32_t

cdef extern from "analogy_loops.h" nogil:
    float compute_score(float relation, float cosine, bint multiply)
    float compute_relations(const float *a, const float *b, float *relations, Py_ssize_t width, bint multiply)
    Py_ssize_t find_score_above(const float *relations, const float *c, Py_ssize_t start, Py_ssize_t width,
                                float threshold, bint multiply)


def update_predictions(const float[:, ::1] cosines, const float[::1] max_cosines, const int32_t[::1] labels,
                       const int32_t[:, ::1] questions, const int32_t[:, ::1] excluded_labels, bint multiply,
                       float[::1] relations, float[::1] best_scores, int32_t[::1] predictions):
    """Overwrite a question's entries in `best_scores` and `predictions` if a candidate scores higher.

    `cosines` has shape (words, candidates), and `max_cosines` holds its row maxima. If `multiply` is true, both
    must be rescaled to (1 + cosine) / 2. A row of `questions` holds the word indices of A, B and C; rows that share
    A and B should be adjacent. `labels` identifies each candidate, and a question's row of `excluded_labels` lists
    the three that it may not predict. `relations` is a scratch buffer with one value per candidate.
    """
    cdef Py_ssize_t q, j, width = cosines.shape[1]
    cdef int32_t a = -1, b = -1
    cdef float max_relation = 0
    cdef const float *c
    with nogil:
        for q in range(questions.shape[0]):
            if questions[q, 0] != a or questions[q, 1] != b:
                a, b = questions[q, 0], questions[q, 1]
                max_relation = compute_relations(&cosines[a, 0], &cosines[b, 0], &relations[0], width, multiply)
            # A score increases with both terms, so their maxima bound it.
            if compute_score(max_relation, max_cosines[questions[q, 2]], multiply) <= best_scores[q]:
                continue
            c = &cosines[questions[q, 2], 0]
            j = find_score_above(&relations[0], c, 0, width, best_scores[q], multiply)
            while j < width:
                if labels[j] not in (excluded_labels[q, 0], excluded_labels[q, 1], excluded_labels[q, 2]):
                    best_scores[q], predictions[q] = compute_score(relations[j], c[j], multiply), labels[j]
                j = find_score_above(&relations[0], c, j + 1, width, best_scores[q], multiply)
