/* Exceptions unwind through the program's frames and the library's. */
#include <iostream>
#include <stdexcept>
#include <vector>

struct Noisy {
    int depth;
    ~Noisy() { std::cout << depth << ' '; }
};

static int descend(int depth) {
    Noisy noisy{depth};
    return depth ? descend(depth - 1) + 1 : std::vector<int>(1).at(5);
}

int main() {
    for (int depth = 0; depth < 4; depth++) try {
        descend(depth);
    } catch (const std::out_of_range &) {
        std::cout << "caught\n";
    }
}
