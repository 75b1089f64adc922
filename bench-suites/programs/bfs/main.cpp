// Breadth-first search of a random graph, a level at a time. No edge may skip a level.
#include <algorithm>
#include <vector>

#include "support.h"

static const char USAGE[] = "NODES EDGES SEARCHES SEED";
constexpr int UNREACHED = -1;

using Graph = std::vector<std::vector<int>>;

static std::vector<int> distances_from(const Graph &graph, int source) {
    std::vector<int> distance(graph.size(), UNREACHED), frontier{source}, next;
    distance[source] = 0;
    for (int level = 1; !frontier.empty(); level++) {
        for (int node : frontier)
            for (int neighbour : graph[node])
                if (distance[neighbour] == UNREACHED) {
                    distance[neighbour] = level;
                    next.push_back(neighbour);
                }
        frontier.swap(next);
        next.clear();
    }
    return distance;
}

static int skipping_edges(const Graph &graph, const std::vector<int> &distance) {
    int count = 0;
    for (size_t node = 0; node < graph.size(); node++)
        for (int neighbour : graph[node])
            count += distance[neighbour] > distance[node] + 1;
    return count;
}

int main(int argc, char **argv) {
    const int nodes = argument(argc, argv, 1, USAGE), edges = argument(argc, argv, 2, USAGE);
    const int searches = argument(argc, argv, 3, USAGE);
    uint64_t seed = argument(argc, argv, 4, USAGE);

    Graph graph(nodes);
    for (int edge = 0; edge < edges; edge++) {
        const int one = random_below(&seed, nodes), other = random_below(&seed, nodes);
        graph[one].push_back(other);
        graph[other].push_back(one);
    }

    long total = 0;
    int farthest = 0, wrong = 0;
    for (int search = 0; search < searches; search++) {
        const std::vector<int> distance = distances_from(graph, random_below(&seed, nodes));
        for (int steps : distance) {
            total += std::max(steps, 0);
            farthest = std::max(farthest, steps);
        }
        wrong += skipping_edges(graph, distance);
    }
    printf("total distance %ld, farthest %d, %d edges wrong\n", total, farthest, wrong);
    return wrong > 0;
}
