! An internal procedure that is passed as an argument needs a trampoline.
module m
  implicit none
  type, abstract :: shape
  contains
    procedure(ar), deferred :: area
  end type
  abstract interface
    real(8) function ar(s)
      import; class(shape), intent(in) :: s
    end function
  end interface
  type, extends(shape) :: circle
    real(8) :: r
  contains
    procedure :: area => carea
  end type
contains
  real(8) function carea(s)
    class(circle), intent(in) :: s
    carea = acos(-1d0)*s%r**2
  end function
  real(8) function integrate(f, n)
    interface
      real(8) function f(x)
        real(8), intent(in) :: x
      end function
    end interface
    integer :: n, i
    integrate = sum([(f(dble(i)/n), i=1,n)])/n
  end function
end module
program heat
  use m
  use, intrinsic :: ieee_arithmetic
  implicit none
  real(8), allocatable :: u(:,:), a(:,:), b(:,:)
  complex(8) :: z; real(10) :: e; integer :: i, j, k; integer(16) :: big
  class(shape), allocatable :: s; character(:), allocatable :: t; real(8) :: w
  common /blk/ w
  allocate(u(400,400), a(200,200)); u = 0; u(1,:) = 100
  do k = 1, 1000
    u(2:399,2:399) = 0.25d0*(u(1:398,2:399)+u(3:400,2:399)+u(2:399,1:398)+u(2:399,3:400))
  end do
  print '(f16.4)', sum(u)
  do concurrent (i=1:200, j=1:200); a(i,j) = sin(dble(i*j)); end do
  b = matmul(a, transpose(a)); print '(f14.6,2i5)', maxval(b), maxloc(b)
  z = (1d0,2d0); z = exp(z)/z**3; print '(2f12.8)', z
  e = sqrt(2.0_10); big = 2_16**100/7; print *, e, big, nint(u(5,5)), modulo(-7, k)
  s = circle(2d0); t = 'area' // '='; print '(a,f10.5)', t, s%area()
  w = 3; print '(f10.6)', integrate(inner, 1000)
  call ieee_set_rounding_mode(ieee_up); print *, ieee_is_nan(u(3,3)), ieee_rint(u(4,4))
contains
  real(8) function inner(x)
    real(8), intent(in) :: x
    inner = w*x**k + x*i
  end function
end program
