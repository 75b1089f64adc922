! steps: vectorize
! flags: -fopenmp-simd -march=native
module factoring
  use iso_fortran_env, only: real64
  implicit none
contains
  ! Overwrites a with its triangular factors. The diagonal must dominate, since no rows are exchanged.
  subroutine factor(n, a)
    integer, intent(in) :: n
    real(real64), intent(inout) :: a(n, n)
    integer :: i, j, k

    do k = 1, n - 1
      do i = k + 1, n
        a(i, k) = a(i, k)/a(k, k)
      end do
      do j = k + 1, n
        !$omp simd
        do i = k + 1, n
          a(i, j) = a(i, j) - a(i, k)*a(k, j)
        end do
      end do
    end do
  end subroutine
end module
