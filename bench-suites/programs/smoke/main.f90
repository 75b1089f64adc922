! Wind carries smoke over a grid. The nest is in the order that C would want.
program smoke
  use iso_fortran_env, only: int64, real64
  use advection
  use support
  implicit none
  character(*), parameter :: usage = 'NX NY STEPS SEED'
  real(real64), allocatable :: east(:, :), north(:, :), density(:, :), halfway(:, :)
  integer(int64) :: seed
  integer :: nx, ny, steps, step

  nx = argument(1, usage)
  ny = argument(2, usage)
  steps = argument(3, usage)
  seed = argument(4, usage)

  allocate (east(nx, ny), north(nx, ny), density(nx, ny), halfway(nx, ny))
  call random_fill(seed, east)
  call random_fill(seed, north)
  call random_fill(seed, density)
  east = east/2
  north = north/2
  halfway = density

  do step = 1, steps
    call advect(nx, ny, east, north, density, halfway)
    call advect(nx, ny, east, north, halfway, density)
  end do

  print '(a, es16.9, a, es16.9)', 'checksum', checksum(density), ', squares', sum(density**2)
  deallocate (east, north, density, halfway)
end program
