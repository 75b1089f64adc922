#pragma once

// Prices bonds that pay a coupon in each of four years, if all yields move by shock.
void price(int count, const float *coupons, const float *yields, float shock, float *prices);
