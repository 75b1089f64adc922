// A thread for each node of the frontier, which is kept as a list.
__global__ void expand_list(int count, int level, const int *first_edge, const int *target, int *distance,
                            const int *frontier, int *next, int *next_count) {
    const int at = blockIdx.x * THREADS + threadIdx.x;
    if (at >= count)
        return;
    const int end = first_edge[frontier[at] + 1];
    for (int edge = first_edge[frontier[at]]; edge < end; edge++)
        if (atomicCAS(&distance[target[edge]], UNREACHED, level + 1) == UNREACHED)
            next[atomicAdd(next_count, 1)] = target[edge];
}
