// Lloyd's k-means: the GPU finds each point's nearest centre, and the CPU moves the centres.
#include "support.cuh"

#include "kernels.cuh"
#include "twin.cuh"

static const char USAGE[] = "POINTS FEATURES CLUSTERS STEPS SEED [twin]";

using Reals = std::vector<float>;

static Reals transposed(const Reals &points, int features) {
    Reals by_feature(points.size());
    for (size_t at = 0; at < points.size(); at++)
        by_feature[at % features * (points.size() / features) + at / features] = points[at];
    return by_feature;
}

static Reals means(const Reals &points, int features, int clusters, const std::vector<int> &member) {
    Reals centres(clusters * features), sizes(clusters);
    for (size_t point = 0; point < member.size(); point++) {
        sizes[member[point]]++;
        for (int feature = 0; feature < features; feature++)
            centres[member[point] * features + feature] += points[point * features + feature];
    }
    for (size_t at = 0; at < centres.size(); at++)
        centres[at] /= std::max(sizes[at / features], 1.0f);
    return centres;
}

// Rounding may break a tie either way, so the check compares distances.
static int check(const Reals &points, int features, const Reals &centres, const std::vector<int> &member) {
    Reals chosen, least, distances(centres.size() / features);
    for (size_t point = 0; point < member.size(); point++) {
        for (size_t cluster = 0; cluster < distances.size(); cluster++) {
            distances[cluster] = 0;
            for (int feature = 0; feature < features; feature++) {
                const float step = points[point * features + feature] - centres[cluster * features + feature];
                distances[cluster] += step * step;
            }
        }
        chosen.push_back(distances.at(member[point]));
        least.push_back(*std::min_element(distances.begin(), distances.end()));
    }
    return verdict("points", chosen, least, 1e-6 * features);
}

int main(int argc, char **argv) {
    const int count = argument(argc, argv, 1, USAGE), features = argument(argc, argv, 2, USAGE);
    const int clusters = argument(argc, argv, 3, USAGE), steps = argument(argc, argv, 4, USAGE);
    uint64_t seed = argument(argc, argv, 5, USAGE);
    const bool is_twin = wants_twin(argc, argv);

    const Reals points = random_reals<float>(&seed, count * features);
    Reals centres = random_reals<float>(&seed, clusters * features);
    DeviceArray<float> device_points(is_twin ? transposed(points, features) : points), device_centres(centres);
    DeviceArray<int> member{std::vector<int>(count)};
    const int blocks = blocks_for(count, THREADS);
    for (int step = 0; step < steps; step++) {
        if (step > 0) {
            centres = means(points, features, clusters, member.read());
            device_centres.write(centres);
        }
        if (is_twin)
            LAUNCH(assign_by_rows, blocks, THREADS, count, features, clusters, device_points, device_centres, member);
        else
            LAUNCH(assign, blocks, THREADS, count, features, clusters, device_points, device_centres, member);
    }
    return check(points, features, centres, member.read());
}
