! steps: parallelize
! flags: -fopenmp
module rendering
  use iso_fortran_env, only: real64
  implicit none
contains
  ! For each point of a window on the upper half plane, the steps until its orbit escapes.
  subroutine render(n, limit, left, depths)
    integer, intent(in) :: n, limit
    real(real64), intent(in) :: left
    integer, intent(out) :: depths(n, n)
    real(real64) :: cx, cy, x, y, next
    integer :: i, j, depth

    !$omp parallel do private(i, cx, cy, x, y, next, depth) schedule(dynamic)
    do j = 1, n
      do i = 1, n
        cx = left + 2.5_real64*i/n
        cy = 1.25_real64*j/n
        x = 0
        y = 0
        depth = 0
        do while (depth < limit .and. x*x + y*y <= 4)
          next = x*x - y*y + cx
          y = 2*x*y + cy
          x = next
          depth = depth + 1
        end do
        depths(i, j) = depth
      end do
    end do
  end subroutine
end module
