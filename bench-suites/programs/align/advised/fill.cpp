// steps: tile skew parallelize
// flags: -fopenmp
#include <algorithm>

#include "align.h"

constexpr int TILE = 256;

void fill(const std::string &a, const std::string &b, std::vector<int> &table) {
    const int rows = a.size() + 1, width = b.size() + 1;
    const int down = (rows + TILE - 2) / TILE, across = (width + TILE - 2) / TILE;
    for (int wave = 0; wave < down + across - 1; wave++)
#pragma omp parallel for
        for (int tile = std::max(0, wave - across + 1); tile < std::min(down, wave + 1); tile++) {
            const int top = 1 + tile * TILE, left = 1 + (wave - tile) * TILE;
            const int bottom = std::min(rows, top + TILE), right = std::min(width, left + TILE);
            for (int i = top; i < bottom; i++)
                for (int j = left; j < right; j++) {
                    int paired = table[(i - 1) * width + j - 1] + similarity(a[i - 1], b[j - 1]);
                    int gapped = std::max(table[(i - 1) * width + j], table[i * width + j - 1]) + GAP;
                    table[i * width + j] = std::max(paired, gapped);
                }
        }
}
