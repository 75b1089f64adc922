! Solvers in the older style: external procedures, arguments by reference, saved variables and labelled loops.
subroutine tridiagonal(n, lower, diagonal, upper, x)
  implicit none
  integer :: n, i
  double precision :: lower(n), diagonal(n), upper(n), x(n), factor
  do i = 2, n ! expect: serial
    factor = lower(i) / diagonal(i - 1)
    diagonal(i) = diagonal(i) - factor * upper(i - 1)
    x(i) = x(i) - factor * x(i - 1)
  end do
  x(n) = x(n) / diagonal(n)
  do i = n - 1, 1, -1 ! expect: serial
    x(i) = (x(i) - upper(i) * x(i + 1)) / diagonal(i)
  end do
end subroutine

subroutine jacobi(n, u, next, sweeps)
  implicit none
  integer :: n, sweeps, i, j
  double precision :: u(0:n + 1, 0:n + 1), next(n, n), change
  change = 1d9
  sweeps = 0
  do while (change > 0.3d0) ! expect: serial
    change = 0
    do j = 1, n ! expect: reduction
      do i = 1, n ! expect: reduction
        next(i, j) = (u(i - 1, j) + u(i + 1, j) + u(i, j - 1) + u(i, j + 1) + 4 * u(i, j)) / 8
        change = max(change, abs(next(i, j) - u(i, j)))
      end do
    end do
    u(1:n, 1:n) = next
    sweeps = sweeps + 1
  end do
end subroutine

subroutine red_points(n, u)
  implicit none
  integer :: n, i, j
  double precision :: u(0:n + 1, 0:n + 1)
  do j = 1, n ! expect: parallel
    do i = 1 + mod(j, 2), n, 2 ! expect: parallel
      u(i, j) = (u(i - 1, j) + u(i + 1, j) + u(i, j - 1) + u(i, j + 1)) / 4
    end do
  end do
end subroutine

subroutine seidel(n, u)
  implicit none
  integer :: n, i, j
  double precision :: u(0:n + 1, 0:n + 1)
  do j = 1, n ! expect: serial
    do i = 1, n ! expect: serial
      u(i, j) = (u(i - 1, j) + u(i + 1, j) + u(i, j - 1) + u(i, j + 1)) / 4
    end do
  end do
end subroutine

subroutine lagged(n, x)
  implicit none
  integer :: n, i
  double precision :: x(*)
  do 10 i = 5, n ! expect: serial
    x(i) = x(i) + x(i - 4) / 2
10 continue
end subroutine

subroutine compress(n, x, kept, m)
  implicit none
  integer :: n, m, i
  double precision :: x(n), kept(n)
  m = 0
  do i = 1, n ! expect: serial
    if (x(i) < 0.5d0) cycle
    m = m + 1
    kept(m) = x(i)
  end do
end subroutine

subroutine halve_until_large(n, x)
  implicit none
  integer :: n, i
  double precision :: x(n)
  do i = 1, n ! expect: serial
    if (x(i) > 100) exit
    x(i) = x(i) / 2
  end do
end subroutine

double precision function uniform()
  implicit none
  integer, save :: state = 12345
  state = mod(state * 171, 30269)
  uniform = state / 30269d0
end function

! It takes the counter by reference, so the counter lives in memory.
subroutine bump(i, x)
  implicit none
  integer :: i
  double precision :: x(*)
  x(i) = x(i) + sin(dble(i))
end subroutine

program solvers
  implicit none
  integer, parameter :: n = 30, long = 600
  double precision :: u(0:n + 1, 0:n + 1), next(n, n), lower(long), diagonal(long), upper(long), x(long), noise
  double precision, external :: uniform
  integer :: i, j, sweeps, m

  do i = 1, long ! expect: serial
    x(i) = uniform()
  end do
  do i = 1, long ! expect: serial
    call random_number(noise)
    lower(i) = 1 + floor(noise)
  end do
  do i = 1, long ! expect: parallel
    call bump(i, x)
  end do
  diagonal = 4
  upper = 1
  call tridiagonal(long, lower, diagonal, upper, x)
  call lagged(long, x)
  x(400) = 200
  call halve_until_large(long, x)
  call compress(long, x, upper, m)

  do j = 0, n + 1 ! expect: parallel
    do i = 0, n + 1 ! expect: parallel
      u(i, j) = mod(i * i + 3 * j, 11)
    end do
  end do
  call jacobi(n, u, next, sweeps)
  call red_points(n, u)
  call seidel(n, u)
  do i = 1, n ! expect: serial
    write (*, '(i3, 2f12.6)') i, u(i, i), x(i)
  end do
  print *, sweeps, m, sum(upper)
end program
