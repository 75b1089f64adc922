#include "particles.h"

void oscillate(std::vector<Particle> &particles, int steps, float dt) {
    const int count = particles.size();
    for (int step = 0; step < steps; step++)
        for (int i = 0; i < count; i++) {
            particles[i].vz -= dt * particles[i].charge * particles[i].z;
            particles[i].z += dt * particles[i].vz;
        }
}
