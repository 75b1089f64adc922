! Arguments, seeded random numbers and a checksum for the Fortran programs.
module support
  use iso_fortran_env, only: error_unit, int64, real64
  implicit none
  private
  public :: argument, random_fill, checksum
contains
  ! The positive number at this position. Without one, the program ends with its usage.
  integer function argument(position, usage)
    integer, intent(in) :: position
    character(*), intent(in) :: usage
    character(32) :: word
    integer :: status

    call get_command_argument(position, word)
    read (word, *, iostat=status) argument
    if (status /= 0) argument = 0
    if (argument <= 0) then
      write (error_unit, '(2a)') 'arguments: ', usage
      stop 2
    end if
  end function

  ! Values from 0 up to 1, by Lehmer's generator, so that inputs do not depend on the compiler.
  subroutine random_fill(state, values)
    integer(int64), intent(inout) :: state
    real(real64), intent(out) :: values(:, :)
    integer :: i, j

    do j = 1, size(values, 2)
      do i = 1, size(values, 1)
        state = mod(state*48271_int64, 2147483647_int64)
        values(i, j) = real(state, real64)/2147483647.0_real64
      end do
    end do
  end subroutine

  ! A sum that changes if values trade places.
  real(real64) function checksum(values)
    real(real64), intent(in) :: values(:, :)
    integer :: i, j

    checksum = 0
    do j = 1, size(values, 2)
      do i = 1, size(values, 1)
        checksum = checksum + values(i, j)*(1 + mod(i + 5*j, 13))
      end do
    end do
  end function
end module
