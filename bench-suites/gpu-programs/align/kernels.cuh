enum { LENGTH = 96, GAP = 2 };

__host__ __device__ int best_of(int diagonal, int above, int left, bool is_match) {
    return max(max(diagonal + (is_match ? 3 : -1), 0), max(above, left) - GAP);
}

// A block aligns one read with the query, a thread for each row. The wavefront needs only its last three diagonals.
__global__ void align(const char *query, const char *reads, int *scores) {
    __shared__ int diagonals[3][LENGTH + 1];
    __shared__ int best[LENGTH];
    const int row = threadIdx.x;
    for (int age = 0; age < 3; age++) {
        diagonals[age][row + 1] = 0;
        if (row == 0)
            diagonals[age][0] = 0;
    }
    best[row] = 0;
    __syncthreads();

    for (int step = 0; step < 2 * LENGTH - 1; step++) {
        const int column = step - row, last = (step + 2) % 3, before = (step + 1) % 3;
        if (column >= 0 && column < LENGTH) {
            const bool is_match = query[row] == reads[blockIdx.x * LENGTH + column];
            const int score = best_of(diagonals[before][row], diagonals[last][row], diagonals[last][row + 1], is_match);
            diagonals[step % 3][row + 1] = score;
            best[row] = max(best[row], score);
        }
        __syncthreads();
    }

    if (row == 0) {
        int score = 0;
        for (int other = 0; other < LENGTH; other++)
            score = max(score, best[other]);
        scores[blockIdx.x] = score;
    }
}
