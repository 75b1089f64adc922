#pragma once

#include <vector>

struct Particle {
    float x, y, z;
    float vx, vy, vz;
    float mass, radius, charge, temperature;
    float colour[4];
    int id, species;
};

// Moves the particles along z, in a trap that pulls them towards 0.
void oscillate(std::vector<Particle> &particles, int steps, float dt);
