#pragma once

double dot(int count, const double *x, int x_step, const double *y, int y_step);
// tastes is users by factors, traits is factors by items, and scores is users by items.
void predict(int users, int items, int factors, const double *tastes, const double *traits, double *scores);
