! Solves a dense linear system by LU factorisation, and checks the solution against the one it was made from.
program lu
  use iso_fortran_env, only: int64, real64
  use factoring
  use support
  implicit none
  character(*), parameter :: usage = 'SIZE SEED'
  real(real64), allocatable :: a(:, :), wanted(:, :), x(:)
  integer(int64) :: seed
  integer :: n, j

  n = argument(1, usage)
  seed = argument(2, usage)

  allocate (a(n, n), wanted(n, 1), x(n))
  call random_fill(seed, a)
  call random_fill(seed, wanted)
  x = 0
  do j = 1, n
    a(j, j) = a(j, j) + n
    x = x + a(:, j)*wanted(j, 1)
  end do

  call factor(n, a)
  do j = 1, n - 1
    x(j + 1:) = x(j + 1:) - a(j + 1:, j)*x(j)
  end do
  do j = n, 1, -1
    x(j) = x(j)/a(j, j)
    x(:j - 1) = x(:j - 1) - a(:j - 1, j)*x(j)
  end do

  if (maxval(abs(x - wanted(:, 1))) > 1e-9_real64) error stop 'the solution is wrong'
  print '(a, es16.9)', 'solved, checksum', checksum(a)
  deallocate (a, wanted, x)
end program
