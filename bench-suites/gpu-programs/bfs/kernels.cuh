enum { UNREACHED = -1, THREADS = 128 };

// A thread for each node, of which only those at `level` have work.
__global__ void expand(int nodes, int level, const int *first_edge, const int *target, const int *distance,
                       char *is_next) {
    const int node = blockIdx.x * THREADS + threadIdx.x;
    if (node >= nodes)
        return;
    if (distance[node] == level) { // costliest: idle lanes
        const int end = first_edge[node + 1];
        for (int edge = first_edge[node]; edge < end; edge++)
            if (distance[target[edge]] == UNREACHED)
                is_next[target[edge]] = 1;
    }
}

__global__ void settle(int nodes, int level, char *is_next, int *distance, int *has_grown) {
    const int node = blockIdx.x * THREADS + threadIdx.x;
    if (node < nodes && is_next[node]) {
        is_next[node] = 0;
        distance[node] = level + 1;
        *has_grown = 1;
    }
}
