// Adds up the numbers of each word. Some lines throw, and destructors run on the way to the handler.
#include <iostream>
#include <map>
#include <stdexcept>
#include <string>

static int scopes_left;

struct Scope {
    ~Scope() { scopes_left++; }
};

__attribute__((noinline)) static long checked(long number, const std::string &word) {
    Scope scope;
    if (number % 97 == 0)
        throw std::domain_error(word + " " + std::to_string(number));
    return number;
}

int main() {
    std::map<std::string, long> totals;
    long number;
    std::string word;

    // Each iteration reads the stream where the one before it stopped.
    while (std::cin >> number >> word) {
        try {
            totals[word] += checked(number, word);
        } catch (const std::exception &error) {
            std::cerr << "skipped " << error.what() << '\n';
        }
    }
    for (const auto &[name, total] : totals)
        std::cout << name << ' ' << total << '\n';
    std::cout << scopes_left << " scopes left\n";
    return 4;
}
