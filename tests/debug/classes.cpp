// gdb: break shapes::Square<int>::area
// gdb: run
// gdb: print *this
// says: $1 = {<shapes::Shape> = {*, corners = 4, static made = 9*}, side = 3*}
// gdb: print unit
// says: $2 = shapes::Unit::Foot
// gdb: up
// gdb: set print object on
// gdb: print &shape
// says: $3 = (const shapes::Square<int> *) 0x*
// gdb: ptype shapes::Shape
// says:     virtual int area(shapes::Unit) const;
namespace shapes {
enum class Unit : char { Metre, Foot };
struct Shape {
    int corners = 4;
    static int made;
    virtual int area(Unit unit) const = 0;
};
int Shape::made = 9;
template <class T> struct Square : Shape {
    T side = 3;
    int area(Unit unit) const override { return side * side + static_cast<int>(unit); }
};
}

int measure(const shapes::Shape &shape) {
    return shape.area(shapes::Unit::Foot) + shape.corners;
}
int (*volatile indirect)(const shapes::Shape &) = measure;

int main() { return indirect(shapes::Square<int>()) - 14; }
