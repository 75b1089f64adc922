#pragma once

#include <string>
#include <vector>

constexpr int GAP = -2;

inline int similarity(char one, char other) {
    return one == other ? 3 : -1;
}

// The table has a row for each prefix of a, and a column for each prefix of b. The first of each is given.
void fill(const std::string &a, const std::string &b, std::vector<int> &table);
