// steps: split_fields vectorize
// flags: -fopenmp-simd -march=native
// The fields become arrays for the length of the call, so the copies count against the gain.
#include "particles.h"

void oscillate(std::vector<Particle> &particles, int steps, float dt) {
    const int count = particles.size();
    std::vector<float> z(count), vz(count), charge(count);
    for (int i = 0; i < count; i++) {
        z[i] = particles[i].z;
        vz[i] = particles[i].vz;
        charge[i] = particles[i].charge;
    }
    for (int step = 0; step < steps; step++)
#pragma omp simd
        for (int i = 0; i < count; i++) {
            vz[i] -= dt * charge[i] * z[i];
            z[i] += dt * vz[i];
        }
    for (int i = 0; i < count; i++) {
        particles[i].z = z[i];
        particles[i].vz = vz[i];
    }
}
