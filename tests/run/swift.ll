; Swift's conventions: the context survives a call, and an error comes back through several frames.
; only: x86_64 aarch64

@problem = global i8 0
@five = global i64 5

define swiftcc i64 @divide(i64 %n, ptr swiftself %self, ptr swifterror %error) noinline {
  %is.zero = icmp eq i64 %n, 0
  br i1 %is.zero, label %throw, label %go
throw:
  store ptr @problem, ptr %error
  ret i64 0
go:
  %own = load i64, ptr %self
  %quotient = udiv i64 %own, %n
  ret i64 %quotient
}

define swiftcc i64 @forward(i64 %n, ptr swiftself %self, ptr swifterror %error) noinline {
  %first = call swiftcc i64 @divide(i64 1, ptr swiftself %self, ptr swifterror %error)
  %product = mul i64 %n, %first
  %second = tail call swiftcc i64 @divide(i64 %product, ptr swiftself %self, ptr swifterror %error)
  ret i64 %second
}

define swifttailcc i64 @count(i64 %n, ptr swiftself %self) noinline {
  %is.done = icmp eq i64 %n, 0
  br i1 %is.done, label %done, label %again
again:
  %less = sub i64 %n, 1
  %next = getelementptr i8, ptr %self, i64 1
  %result = musttail call swifttailcc i64 @count(i64 %less, ptr swiftself %next)
  ret i64 %result
done:
  %number = ptrtoint ptr %self to i64
  ret i64 %number
}

define i32 @main() {
  %error = alloca swifterror ptr
  store ptr null, ptr %error
  %one = call swiftcc i64 @forward(i64 1, ptr swiftself @five, ptr swifterror %error)
  %none = load ptr, ptr %error
  %zero = call swiftcc i64 @forward(i64 0, ptr swiftself @five, ptr swifterror %error)
  %thrown = load ptr, ptr %error
  %many = call swifttailcc i64 @count(i64 3000000, ptr swiftself null)
  %sum = add i64 %one, %many
  %a = icmp ne i64 %sum, 3000001
  %b = icmp ne ptr %none, null
  %c = icmp ne ptr %thrown, @problem
  %ab = or i1 %a, %b
  %wrong = or i1 %ab, %c
  %status = zext i1 %wrong to i32
  ret i32 %status
}
