! Labelled as races.c is.
program races
  implicit none
  real(8), allocatable :: a(:), grid(:, :)
  real(8) :: t, total
  integer :: n, i, j
  n = 100 + command_argument_count()
  allocate (a(n), grid(n, n))
  a = 1
  grid = 2
  total = 0
  !$omp parallel do
  do i = 2, n ! race: a
    a(i) = a(i - 1) / 2 + i
  end do
  !$OMP PARALLEL DO
  do j = 1, n ! race: t total
    t = a(j) + 1
    do i = 1, n
      grid(i, j) = grid(i, j) + t
    end do
    total = total + t
  end do
  !$omp parallel private(t)
  !$omp do &
  !$omp& reduction(+:total)
  do j = 1, n
    t = a(j) + 1
    total = total + t
    !$omp critical
    grid(1, 1) = grid(1, 1) / 2 + t
    grid(2, 1) = grid(2, 1) / 2 + t
    !$omp end critical
  end do
  !$omp end parallel
  print *, total, sum(grid)
end program
