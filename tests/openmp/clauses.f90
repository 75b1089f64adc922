! Labelled as clauses.c is.
module kernels
  implicit none
contains
  subroutine temporaries(n, grid, a, b)
    integer, intent(in) :: n
    real(8), intent(inout) :: grid(n, n), a(n), b(n)
    real(8) :: t, total, row(n)
    integer :: i, j
    do j = 1, n ! threads: private(i, t, total)
      total = 0
      do i = 1, n ! simd: private(t) reduction(+:total)
        t = grid(i, j) * b(i)
        total = total + t
      end do
      a(j) = total
    end do
    do j = 1, n ! threads: collapse(2)
      do i = 1, n
        grid(i, j) = grid(i, j) + a(i) - b(j)
      end do
    end do
    do j = 1, n ! threads: private(i, row)
      do i = 1, n
        row(i) = grid(i, j) + 1
      end do
      do i = 1, n
        grid(i, j) = 2 * row(n + 1 - i)
      end do
    end do
  end subroutine

  subroutine reductions(n, a, keys, bins, the_largest_value_so_far, the_smallest_value_so_far, last)
    integer, intent(in) :: n, keys(n)
    real(8), intent(in) :: a(n)
    real(8), intent(inout) :: bins(0:7), the_largest_value_so_far, the_smallest_value_so_far, last
    real(8) :: a_temporary_with_a_name_that_fills_the_line
    integer :: i
    DO I = 1, N ! threads: reduction(min:the_smallest_value_so_far)
      a_temporary_with_a_name_that_fills_the_line = a(i) + 1
      the_largest_value_so_far = MAX(the_largest_value_so_far, &
        a_temporary_with_a_name_that_fills_the_line)
      if (a(i) .lt. the_smallest_value_so_far) the_smallest_value_so_far = a(i)
    ENDDO
    do 10 i = 1, n ! threads: lastprivate(last) reduction(+:bins)
      last = a(i) * 2
      bins(keys(i)) = bins(keys(i)) + last
10  continue
  end subroutine
end module

program clauses
  use kernels
  implicit none
  real(8), allocatable :: grid(:, :), a(:), b(:)
  integer, allocatable :: keys(:)
  real(8) :: bins(0:7) = 0, most = -1d9, least = 1d9, last = 0
  integer :: n, i, j
  n = 60 + command_argument_count()
  allocate (grid(n, n), a(n), b(n), keys(n))
  do j = 1, n
    b(j) = mod(j, 5)
    keys(j) = mod(7 * j, 8)
    do i = 1, n
      grid(i, j) = mod(i * j, 11)
    end do
  end do
  call temporaries(n, grid, a, b)
  call reductions(n, a, keys, bins, most, least, last)
  print *, sum(grid(1, :)), sum(grid), sum(a), bins, most, least, last
end program
