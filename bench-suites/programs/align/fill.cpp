#include <algorithm>

#include "align.h"

void fill(const std::string &a, const std::string &b, std::vector<int> &table) {
    const int rows = a.size() + 1, width = b.size() + 1;
    for (int i = 1; i < rows; i++)
        for (int j = 1; j < width; j++) {
            int paired = table[(i - 1) * width + j - 1] + similarity(a[i - 1], b[j - 1]);
            int gapped = std::max(table[(i - 1) * width + j], table[i * width + j - 1]) + GAP;
            table[i * width + j] = std::max(paired, gapped);
        }
}
