// Zig has a bitcode writer of its own. This is its output before LLVM has seen it, and after.
const std = @import("std");
const Shape = union(enum) { circle: f64, rect: struct { w: f32, h: f32 }, none };
fn area(s: Shape) !f64 {
    return switch (s) { .circle => |r| std.math.pi * r * r, .rect => |r| r.w * r.h, .none => error.Empty };
}
threadlocal var tls: u32 = 1;
var total = std.atomic.Value(u32).init(0);
fn work(n: u32) void { tls += n; _ = total.fetchAdd(tls, .seq_cst); }
pub fn main() !void {
    const a = std.heap.page_allocator;
    var h = std.AutoHashMap(u64, u32).init(a);
    const xs = try a.alloc(u64, 1_000_000);
    var s: u64 = 88172645463325252;
    for (xs) |*x| { s ^= s << 13; s ^= s >> 7; s ^= s << 17; x.* = s; (try h.getOrPutValue(s % 50021, 0)).value_ptr.* += 1; }
    std.mem.sortUnstable(u64, xs, {}, std.sort.asc(u64));
    var d: [32]u8 = undefined;
    std.crypto.hash.sha2.Sha256.hash(std.mem.sliceAsBytes(xs), &d, .{});
    std.debug.print("{} {} {x}\n", .{ h.count(), xs[0], d });
    const p = try std.json.parseFromSlice(struct { n: []const u8, v: []f64 }, a, "{\"n\":\"zig\",\"v\":[1.5,2e3,-4]}", .{});
    var v: @Vector(8, f32) = @splat(@floatCast(p.value.v[0]));
    v = v * v + std.simd.iota(f32, 8);
    const half: f16 = @floatCast(p.value.v[0]);
    std.debug.print("{s} {d} {d} {d} {any} {}\n", .{ p.value.n, @reduce(.Add, v), half * half, try area(.{ .circle = 2 }), area(.none), @as(u256, s) * s * s / 7 });
    const t = try std.Thread.spawn(.{}, work, .{4}); t.join();
    std.debug.print("{} {}\n", .{ tls, total.load(.seq_cst) });
}
