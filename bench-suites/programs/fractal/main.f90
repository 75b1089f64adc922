! Renders half of the Mandelbrot set. Rows near the axis take far longer than the others.
program fractal
  use iso_fortran_env, only: int64, real64
  use rendering
  use support
  implicit none
  character(*), parameter :: usage = 'SIZE LIMIT SEED'
  integer, allocatable :: depths(:, :)
  real(real64) :: jitter(1, 1)
  integer(int64) :: seed
  integer :: n, limit

  n = argument(1, usage)
  limit = argument(2, usage)
  seed = argument(3, usage)

  allocate (depths(n, n))
  call random_fill(seed, jitter)
  call render(n, limit, jitter(1, 1)/n - 2, depths)

  print '(i0, a, es16.9)', count(depths == limit), ' points inside, checksum', checksum(real(depths, real64))
  deallocate (depths)
end program
