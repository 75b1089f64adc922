! steps: interchange vectorize
! flags: -fopenmp-simd -march=native
module advection
  use iso_fortran_env, only: real64
  implicit none
contains
  ! One upwind step. Both components of the wind are from 0 to 1/2 a cell per step.
  subroutine advect(nx, ny, east, north, old, new)
    integer, intent(in) :: nx, ny
    real(real64), intent(in) :: east(nx, ny), north(nx, ny), old(nx, ny)
    real(real64), intent(inout) :: new(nx, ny)
    integer :: i, j

    do j = 2, ny
      !$omp simd
      do i = 2, nx
        new(i, j) = old(i, j) - east(i, j)*(old(i, j) - old(i - 1, j)) - north(i, j)*(old(i, j) - old(i, j - 1))
      end do
    end do
  end subroutine
end module
