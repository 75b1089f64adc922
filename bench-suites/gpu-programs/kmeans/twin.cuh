// Each feature has a row of its own, so the lanes of a warp read neighbours.
__global__ void assign_by_rows(int count, int features, int clusters, const float *points, const float *centres,
                               int *member) {
    const int point = blockIdx.x * THREADS + threadIdx.x;
    if (point >= count)
        return;
    float least = INFINITY;
    for (int cluster = 0; cluster < clusters; cluster++) {
        float distance = 0;
        for (int feature = 0; feature < features; feature++) {
            const float own = points[feature * count + point];
            const float step = own - centres[cluster * features + feature];
            distance += step * step;
        }
        if (distance < least) {
            least = distance;
            member[point] = cluster;
        }
    }
}
