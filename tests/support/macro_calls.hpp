// What the generated calls of a header's macros need. It comes before the header.

// This makes clang emit each of the header's inline functions.
#define __always_inline__ __always_inline__, used

// Some types of vectors have the same mangled name, so each call has instances of its own, by its line.

// An argument of whatever type is wanted. A pointer points past all the arguments.
template <int line> struct AnyAt {
    char *place;
    template <class T> [[gnu::always_inline]] operator T *() const { return (T *)(place + 512); }
    template <class T> [[gnu::always_inline]] operator T() const { return *(T *)place; }
};
#define Any AnyAt<__LINE__>

// `Result{place}, call` keeps the result of the call, if there is one.
template <int line> struct ResultAt {
    char *place;
    template <class T> [[gnu::always_inline]] void operator,(T value) { *(T *)place = value; }
};
#define Result ResultAt<__LINE__>
