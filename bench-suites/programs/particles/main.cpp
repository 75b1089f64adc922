// Charged particles swing in a trap. They are an array of structs, of which the hot loop needs three fields.
#include <cmath>

#include "particles.h"
#include "support.h"

static const char USAGE[] = "PARTICLES STEPS SEED";

static double energy(const std::vector<Particle> &particles) {
    double sum = 0;
    for (const Particle &p : particles)
        sum += 0.5 * p.mass * (p.vx * p.vx + p.vy * p.vy + p.vz * p.vz + p.charge * p.z * p.z);
    return sum;
}

int main(int argc, char **argv) {
    const int count = argument(argc, argv, 1, USAGE), steps = argument(argc, argv, 2, USAGE);
    uint64_t seed = argument(argc, argv, 3, USAGE);

    std::vector<Particle> particles(count);
    for (int i = 0; i < count; i++) {
        Particle &p = particles[i];
        p.id = i;
        p.species = random_below(&seed, 3);
        p.mass = 1 + p.species;
        p.charge = 0.5 + random_unit(&seed);
        p.z = 2 * random_unit(&seed) - 1;
        p.vz = random_unit(&seed) - 0.5;
    }

    const double before = energy(particles);
    oscillate(particles, steps, 0.01f);
    const double after = energy(particles);

    double spread = 0;
    for (const Particle &p : particles)
        spread += (1 + p.id % 13) * p.z * p.z;
    printf("energy from %.7e to %.7e, spread %.7e\n", before, after, spread);
    return std::fabs(after - before) > 0.02 * before;
}
