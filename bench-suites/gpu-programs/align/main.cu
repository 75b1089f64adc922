// Smith-Waterman scores of many short reads against one query, by dynamic programming along a wavefront.
#include "support.cuh"

#include "kernels.cuh"

static const char USAGE[] = "READS SEED";

static std::vector<char> random_bases(uint64_t *seed, int count) {
    std::vector<char> bases(count);
    for (char &base : bases)
        base = "ACGT"[random_below(seed, 4)];
    return bases;
}

static int score_on_cpu(const char *query, const char *read) {
    int cells[LENGTH + 1][LENGTH + 1] = {}, best = 0;
    for (int y = 0; y < LENGTH; y++)
        for (int x = 0; x < LENGTH; x++) {
            cells[y + 1][x + 1] = best_of(cells[y][x], cells[y][x + 1], cells[y + 1][x], query[y] == read[x]);
            best = std::max(best, cells[y + 1][x + 1]);
        }
    return best;
}

int main(int argc, char **argv) {
    const int count = argument(argc, argv, 1, USAGE);
    uint64_t seed = argument(argc, argv, 2, USAGE);

    const std::vector<char> query = random_bases(&seed, LENGTH), reads = random_bases(&seed, count * LENGTH);
    std::vector<int> expected(count);
    DeviceArray<char> device_query(query), device_reads(reads);
    DeviceArray<int> scores(expected);
    LAUNCH(align, count, LENGTH, device_query, device_reads, scores);

    for (int read = 0; read < count; read++)
        expected[read] = score_on_cpu(query.data(), &reads[read * LENGTH]);
    return verdict("scores", scores.read(), expected);
}
