// Aligns a DNA sequence with mutants of itself, and checks each score by walking back through the table.
#include "align.h"
#include "support.h"

static const char USAGE[] = "LENGTH MUTANTS SEED";

static char random_base(uint64_t &seed) {
    return "ACGT"[random_below(&seed, 4)];
}

static std::string mutated(const std::string &original, uint64_t &seed) {
    std::string mutant;
    for (char base : original) {
        int fate = random_below(&seed, 20);
        if (fate < 2)
            mutant += random_base(seed);
        if (fate == 0 || fate > 2)
            mutant += base;
    }
    return mutant;
}

static int score_of_path(const std::string &a, const std::string &b, const std::vector<int> &table) {
    const int width = b.size() + 1;
    int i = a.size(), j = b.size(), score = 0;
    while (i > 0 && j > 0) {
        int here = table[i * width + j], pair = similarity(a[i - 1], b[j - 1]);
        if (here == table[(i - 1) * width + j - 1] + pair) {
            score += pair;
            i--;
            j--;
        } else {
            score += GAP;
            (here == table[(i - 1) * width + j] + GAP ? i : j)--;
        }
    }
    return score + (i + j) * GAP;
}

int main(int argc, char **argv) {
    const int length = argument(argc, argv, 1, USAGE), mutants = argument(argc, argv, 2, USAGE);
    uint64_t seed = argument(argc, argv, 3, USAGE);

    std::string a(length, ' ');
    for (char &base : a)
        base = random_base(seed);

    std::vector<int> table;
    long total = 0;
    int wrong = 0;
    for (int mutant = 0; mutant < mutants; mutant++) {
        const std::string b = mutated(a, seed);
        const int width = b.size() + 1;
        table.resize(size_t(length + 1) * width);
        for (int i = 0; i <= length; i++)
            table[i * width] = i * GAP;
        for (int j = 0; j < width; j++)
            table[j] = j * GAP;
        fill(a, b, table);
        total += table.back();
        wrong += table.back() != score_of_path(a, b, table);
    }
    printf("total score %ld, %d paths wrong\n", total, wrong);
    return wrong > 0;
}
