// LDC's library formats numbers with assembly on the x87.
import std.stdio, std.algorithm, std.range, std.array, std.conv, std.math, std.exception, core.thread, core.atomic, core.simd;
interface Shape { double area(); }
class Circle : Shape { double r; this(double r){this.r=r;} double area(){return PI*r*r;} }
class Sq : Shape { double s; this(double s){this.s=s;} double area(){return s*s;} }
int tls; shared long total;
void main() {
  ulong s = 88172645463325252UL; int[ulong] h; ulong[] xs;
  foreach (i; 0..1_000_000) { s ^= s<<13; s ^= s>>7; s ^= s<<17; h[s%50021]++; xs ~= s; }
  xs.sort(); writeln(h.length, " ", xs.take(3));
  Shape[] shapes = [cast(Shape)new Circle(2), new Sq(3)];
  writefln("%.8f %.15g", shapes.map!(x=>x.area).sum, exp(1.5L) + sin(0.3L) + log2(10.0L));
  try { scope(exit) writeln("exit"); "x1".to!int; } catch (ConvException e) writeln("caught");
  auto t = new Thread({ tls = 5; total.atomicOp!"+="(tls); }); t.start; t.join; writeln(tls, " ", total);
  auto f = new Fiber({ writeln("in"); Fiber.yield(); writeln("again"); }); f.call; f.call;
  float4 a = [1,2,3,4]; a = a*a + a; writeln(a.array);
  writeln(iota(1,5_000_000).filter!(x=>x%3==0).map!(x=>cast(long)x*x%1001).sum);
}
