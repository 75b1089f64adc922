mod arithmetic;
mod faults;
mod grids;
mod rounding;
mod support;
mod warps;
