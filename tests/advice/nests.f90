! Fortran stores columns together, so the first subscript belongs to the inner loop.
program nests
  implicit none
  integer, volatile :: side = 1024
  integer, allocatable :: a(:, :), b(:, :)
  integer :: n, i, j

  n = side
  allocate (a(n, n), b(n, n))
  do j = 1, n ! advice: parallelize; never: interchange
    do i = 1, n
      a(i, j) = mod(i*j + 7, 1009)
      b(i, j) = mod(i + 3*j, 101)
    end do
  end do
  do i = 2, n ! advice: interchange
    do j = 2, n
      b(i, j) = mod(b(i, j - 1) + a(i - 1, j), 8191)
    end do
  end do
  print *, b(n, n), b(n/2, n/3)
end program
