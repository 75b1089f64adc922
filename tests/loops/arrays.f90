! Dummy arguments of each kind, allocatables and array sections.
module kernels
  implicit none
  integer, parameter :: dp = kind(1d0)
  type :: cell
    real(dp) :: density, flux
  end type
contains
  subroutine axpy(n, alpha, x, y)
    integer, intent(in) :: n
    real(dp), intent(in) :: alpha, x(n)
    real(dp), intent(inout) :: y(n)
    integer :: i
    do i = 1, n ! expect: parallel
      y(i) = y(i) + alpha * x(i)
    end do
  end subroutine

  ! The caller passes a section with a stride.
  subroutine square(x)
    real(dp), intent(inout) :: x(:)
    integer :: i
    do i = 1, size(x) ! expect: parallel
      x(i) = x(i) * x(i) / 16
    end do
  end subroutine

  function norm(x) result(length)
    real(dp), intent(in) :: x(:)
    real(dp) :: length
    integer :: i
    length = 0
    do i = 1, size(x) ! expect: reduction
      length = length + x(i)**2
    end do
    length = sqrt(length)
  end function

  subroutine extremes(n, k, low, high)
    integer, intent(in) :: n, k(n)
    integer, intent(out) :: low, high
    integer :: i
    low = huge(low)
    high = 0
    do i = 1, n ! expect: reduction
      low = min(low, k(i))
      high = max(high, k(i))
    end do
  end subroutine

  subroutine multiply(n, a, b, c)
    integer, intent(in) :: n
    real(dp), intent(in) :: a(n, n), b(n, n)
    real(dp), intent(inout) :: c(n, n)
    integer :: i, j, k
    do j = 1, n ! expect: parallel
      do k = 1, n ! expect: reduction
        do i = 1, n ! expect: parallel
          c(i, j) = c(i, j) + a(i, k) * b(k, j)
        end do
      end do
    end do
  end subroutine

  subroutine normalise_columns(a)
    real(dp), intent(inout) :: a(:, :)
    integer :: j
    do j = 1, size(a, 2) ! expect: parallel
      a(:, j) = a(:, j) / sum(a(:, j))
    end do
  end subroutine

  subroutine march(a)
    real(dp), intent(inout) :: a(:, :)
    integer :: j, n
    n = size(a, 1)
    do j = 2, size(a, 2) ! expect: serial
      a(2:n, j) = a(2:n, j) + 0.5_dp * a(1:n - 1, j - 1) ! expect: parallel
    end do
  end subroutine

  subroutine through_work_array(n, a)
    integer, intent(in) :: n
    real(dp), intent(inout) :: a(n, n)
    real(dp), allocatable :: work(:)
    integer :: i, j
    allocate (work(n))
    do j = 1, n ! expect: parallel
      do i = 1, n ! expect: parallel
        work(i) = a(i, j) * i
      end do
      do i = 1, n ! expect: parallel
        a(i, j) = work(i) + work(n + 1 - i)
      end do
    end do
  end subroutine

  subroutine count_keys(key, bins)
    integer, intent(in) :: key(:)
    integer, intent(inout) :: bins(0:)
    integer :: i
    do i = 1, size(key) ! expect: reduction
      bins(mod(key(i), 8)) = bins(mod(key(i), 8)) + 1
    end do
  end subroutine

  subroutine transport(cells)
    type(cell), intent(inout) :: cells(:)
    integer :: i
    do i = 2, size(cells) ! expect: parallel
      cells(i)%density = cells(i)%density + cells(i - 1)%flux - cells(i)%flux
    end do
  end subroutine

  subroutine shifted_pointers(to, from)
    real(dp), pointer, intent(in) :: to(:), from(:)
    integer :: i
    do i = 1, size(to) ! expect: serial
      to(i) = from(i) / 2 + 1
    end do
  end subroutine
end module

program arrays
  use kernels
  implicit none
  integer, volatile :: hidden = 37
  integer :: n, i, low, high, bins(0:7)
  integer, allocatable :: key(:)
  real(dp), allocatable, target :: x(:), y(:)
  real(dp), allocatable :: a(:, :), b(:, :), c(:, :)
  real(dp), pointer :: to(:), from(:)
  type(cell), allocatable :: cells(:)

  n = hidden
  allocate (key(n * n), x(n * n), y(n * n), cells(n * n))
  do i = 1, n * n ! expect: parallel
    key(i) = mod(i * 7919, 1009) + 1
    x(i) = mod(key(i), 13) + 1
    y(i) = mod(key(i), 7) + 1
  end do
  do concurrent(i=1:n * n) ! expect: parallel
    cells(i) = cell(x(i), y(i))
  end do
  a = reshape(x, [n, n])
  b = reshape(y, [n, n])
  c = a
  bins = 0

  call axpy(n * n, 2.0_dp, x, y)
  call square(y(1::3))
  to => y(3:)
  from => y(:n * n - 2)
  call shifted_pointers(to, from)
  call extremes(n * n, key, low, high)
  call count_keys(key, bins)
  call multiply(n, a, b, c)
  call normalise_columns(c)
  call march(c)
  call through_work_array(n, c)
  call transport(cells)
  print *, norm(y), low, high, bins, sum(c * a), sum(cells%density * x)
end program
