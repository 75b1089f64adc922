// The pull of gravity on each body of a cloud, from all pairs.
#include "support.cuh"

#include "kernels.cuh"

static const char USAGE[] = "BODIES SEED";

static std::vector<float> pulls_on_cpu(const std::vector<float4> &bodies) {
    std::vector<float> pulls;
    for (const float4 &own : bodies) {
        float3 pull{};
        for (const float4 &other : bodies) {
            const float x = other.x - own.x, y = other.y - own.y, z = other.z - own.z;
            const float square = x * x + y * y + z * z + SOFTENING, strength = other.w / (square * std::sqrt(square));
            pull = {pull.x + strength * x, pull.y + strength * y, pull.z + strength * z};
        }
        pulls.insert(pulls.end(), {pull.x, pull.y, pull.z});
    }
    return pulls;
}

int main(int argc, char **argv) {
    const int count = argument(argc, argv, 1, USAGE);
    uint64_t seed = argument(argc, argv, 2, USAGE);

    const auto unit = [&] { return float(random_unit(&seed)); };
    std::vector<float4> bodies(count);
    for (float4 &body : bodies)
        body = {unit(), unit(), unit(), unit() / count};
    DeviceArray<float4> device_bodies(bodies);
    DeviceArray<float> pulls{std::vector<float>(3 * count)};
    LAUNCH(attract, blocks_for(count, THREADS), THREADS, count, device_bodies, pulls);
    return verdict("components", pulls.read(), pulls_on_cpu(bodies), 1e-4);
}
