// Breadth-first search, a level at a time. Most edges are short, as roads are, so there are many levels.
#include "support.cuh"

#include "kernels.cuh"
#include "twin.cuh"

static const char USAGE[] = "NODES SEED [twin]";

struct Graph {
    std::vector<int> first_edge{0}, target;
};

static Graph random_graph(uint64_t *seed, int nodes) {
    Graph graph;
    for (int node = 0; node < nodes; node++) {
        for (int edges = 2 + random_below(seed, 5); edges > 0; edges--) {
            const int reach = random_below(seed, 40) ? 200 : nodes;
            graph.target.push_back((node + random_below(seed, reach)) % nodes);
        }
        graph.first_edge.push_back(graph.target.size());
    }
    return graph;
}

static std::vector<int> search_on_cpu(const Graph &graph, std::vector<int> distance) {
    std::vector<int> queue{0};
    for (size_t head = 0; head < queue.size(); head++)
        for (int edge = graph.first_edge[queue[head]]; edge < graph.first_edge[queue[head] + 1]; edge++)
            if (distance[graph.target[edge]] == UNREACHED) {
                distance[graph.target[edge]] = distance[queue[head]] + 1;
                queue.push_back(graph.target[edge]);
            }
    return distance;
}

int main(int argc, char **argv) {
    const int nodes = argument(argc, argv, 1, USAGE);
    uint64_t seed = argument(argc, argv, 2, USAGE);

    const Graph graph = random_graph(&seed, nodes);
    std::vector<int> start(nodes, UNREACHED), zero{0}, from_source(nodes, 0);
    start[0] = 0;
    DeviceArray<int> first_edge(graph.first_edge), target(graph.target), distance(start), found(zero);
    DeviceArray<int> even(from_source), odd(from_source);
    DeviceArray<char> is_next{std::vector<char>(nodes)};
    int level = 0;
    for (int count = 1; count > 0; count = found.read()[0], level++) {
        found.write(zero);
        if (wants_twin(argc, argv)) {
            LAUNCH(expand_list, blocks_for(count, THREADS), THREADS, count, level, first_edge, target, distance,
                   level % 2 ? odd : even, level % 2 ? even : odd, found);
        } else {
            LAUNCH(expand, blocks_for(nodes, THREADS), THREADS, nodes, level, first_edge, target, distance, is_next);
            LAUNCH(settle, blocks_for(nodes, THREADS), THREADS, nodes, level, is_next, distance, found);
        }
    }
    printf("%d levels\n", level);
    return verdict("distances", distance.read(), search_on_cpu(graph, start));
}
