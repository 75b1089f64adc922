#pragma once

// Both take square images, row after row.
void smooth_columns(int size, float *pixels, float keep);
void transpose(int size, const float *from, float *to);
