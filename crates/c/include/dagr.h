// libdagr: a fast code generator and JIT for LLVM IR. cbindgen makes this file.
//
// A function that can fail returns an error, or null if it has not failed. The caller frees that, and whatever else it is
// given, with the function of its type, which also takes null. Strings are UTF-8. Options may be null for the defaults.
// Any number of threads may use an object at once, except to change options or to free it.

#ifndef DAGR_H
#define DAGR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Whose fault an error is.
typedef enum dagr_error_kind {
  // The input or the call is wrong.
  DAGR_MISTAKE,
  // It asks for something that dagr lacks.
  DAGR_UNSUPPORTED,
  // It is a fault in dagr.
  DAGR_INTERNAL,
} dagr_error_kind;

typedef enum dagr_location_kind {
  // The value is the register plus the number.
  DAGR_ADDRESS,
  // The value is in memory there.
  DAGR_MEMORY,
  // The value is the number.
  DAGR_CONSTANT,
} dagr_location_kind;

// Why a function has failed.
typedef struct dagr_error dagr_error;

// A set of modules that run in this process.
//
// A symbol that a module lacks is looked for when it is added: among the functions that are declared; in the other
// modules, newest first; among those that were defined; in the libraries; and then in the process.
typedef struct dagr_jit dagr_jit;

// A module in memory. It may outlive its JIT.
typedef struct dagr_loaded dagr_loaded;

// Functions and variables, ready to be compiled any number of times.
typedef struct dagr_module dagr_module;

// How modules are compiled.
typedef struct dagr_options dagr_options;

// Bytes that the library has made. A zero follows them.
typedef struct dagr_buffer {
  char *bytes;
  size_t size;
} dagr_buffer;

typedef void (*dagr_warning_handler)(void *context, const char *message);

typedef bool (*dagr_symbol_filter)(void *context, const char *name);

// It is to add a module that defines the function, or to return an error. Its JIT is only lent.
typedef struct dagr_error *(*dagr_definer)(void *context, const struct dagr_jit *jit, const char *name);

// It gives a function to call this once in place of one that has no definition. Its error is only lent.
typedef const void *(*dagr_unbound_call_handler)(void *context, const struct dagr_error *error);

// Where the live values are at a statepoint, a stack map or a patch point.
typedef struct dagr_stack_map {
  uint64_t id;
  // The distance from the stack pointer to the caller's frame, or `UINT64_MAX` if that varies.
  uint64_t frame_size;
  size_t location_count;
} dagr_stack_map;

typedef struct dagr_location {
  enum dagr_location_kind kind;
  // The stack pointer or the frame pointer, by its number in DWARF.
  uint16_t dwarf_register;
  // In bytes.
  uint16_t size;
  int64_t number;
} dagr_location;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The defaults.
struct dagr_options *dagr_options_new(void);

// Sets an option by the name that it has in the Rust crate's `Options`, such as `triple`, `cpu`, `features`,
// `optimize` or `optimize_ir`. A truth value is `true` or `false`.
struct dagr_error *dagr_options_set(struct dagr_options *options, const char *name, const char *value);

void dagr_options_free(struct dagr_options *options);

// Reads LLVM IR, as text or as bitcode, from a copy of the input. A function's body is checked only as it is compiled.
struct dagr_error *dagr_module_read(const void *input,
                                    size_t size,
                                    const struct dagr_options *options,
                                    struct dagr_module **module);

void dagr_module_free(struct dagr_module *module);

// Compiles a module to a relocatable ELF object.
struct dagr_error *dagr_module_object(const struct dagr_module *module,
                                      const struct dagr_options *options,
                                      struct dagr_buffer *object);

// Compiles a module to assembly for GNU `as`.
struct dagr_error *dagr_module_assembly(const struct dagr_module *module,
                                        const struct dagr_options *options,
                                        struct dagr_buffer *assembly);

void dagr_buffer_free(struct dagr_buffer buffer);

// An error for a callback to return.
struct dagr_error *dagr_error_new(const char *message);

// `LINE:COLUMN: cause`, or just the cause where there is no text to point at. It lasts as long as the error.
const char *dagr_error_message(const struct dagr_error *error);

enum dagr_error_kind dagr_error_get_kind(const struct dagr_error *error);

void dagr_error_free(struct dagr_error *error);

// Has every warning in the process passed to a handler, such as that a feature is unknown. By default there is none.
void dagr_on_warning(dagr_warning_handler handler, void *context);

// Unless the options name a processor, the code uses all that the host's has.
struct dagr_jit *dagr_jit_new(const struct dagr_options *options);

void dagr_jit_free(struct dagr_jit *jit);

// Gives a name to a function or a variable of the host, for the modules that are added afterwards.
struct dagr_error *dagr_jit_define(const struct dagr_jit *jit, const char *name, const void *address);

// Opens a shared library for the modules that are added afterwards. It is never closed.
struct dagr_error *dagr_jit_load_library(const struct dagr_jit *jit, const char *path);

// From now on, a name is looked up in the process only if the filter allows that. A null filter allows none. What
// compiled code may need by itself, such as `memcpy`, is always looked up.
struct dagr_error *dagr_jit_filter_process_symbols(const struct dagr_jit *jit,
                                                   dagr_symbol_filter filter,
                                                   void *context);

// From now on, lists functions in `/tmp/perf-PID.map`, where perf looks for their names.
struct dagr_error *dagr_jit_write_perf_map(const struct dagr_jit *jit);

// Compiles and links a module, and runs its constructors.
struct dagr_error *dagr_jit_add(const struct dagr_jit *jit,
                                const struct dagr_module *module,
                                struct dagr_loaded **loaded);

// Compiles a module for `dagr_jit_add_object`, which another process may call.
struct dagr_error *dagr_jit_compile(const struct dagr_jit *jit,
                                    const struct dagr_module *module,
                                    struct dagr_buffer *object);

// It is an error if the object is damaged, is from another version of dagr, or needs a feature that the processor
// lacks.
struct dagr_error *dagr_jit_add_object(const struct dagr_jit *jit,
                                       const void *object,
                                       size_t size,
                                       struct dagr_loaded **loaded);

// Adds a module for good, and calls its `main`. The first argument is the program's name.
struct dagr_error *dagr_jit_run_main(const struct dagr_jit *jit,
                                     const struct dagr_module *module,
                                     size_t argument_count,
                                     const char *const *arguments,
                                     int *status);

// The address of a function or a variable that the module defines, and that is not internal.
struct dagr_error *dagr_loaded_address(const struct dagr_loaded *loaded, const char *name, void **address);

// The module's destructors run and its memory is freed, once no other module refers to it and it defines no declared
// function. Its code must not be running then.
void dagr_loaded_free(struct dagr_loaded *loaded);

// Has a function bound late. The modules that are added afterwards may call it before it is defined, and each call
// goes to its newest definition, even while other threads run. It gets an address that stays the same.
struct dagr_error *dagr_jit_declare(const struct dagr_jit *jit, const char *name, const void **address);

// Declares a function, and leaves it to be defined at its next call. Other threads that call it meanwhile wait.
struct dagr_error *dagr_jit_define_lazily(const struct dagr_jit *jit,
                                          const char *name,
                                          dagr_definer definer,
                                          void *context,
                                          const void **address);

// Ends the late binding of a name. Its definition counts as replaced, and its callers' calls are unbound.
struct dagr_error *dagr_jit_undeclare(const struct dagr_jit *jit, const char *name);

// Without a handler, or if that gives null, a call of a declared function that has no definition prints the error and
// aborts.
struct dagr_error *dagr_jit_on_unbound_call(const struct dagr_jit *jit,
                                            dagr_unbound_call_handler handler,
                                            void *context);

// Lets go of the modules whose declared functions have been replaced. No thread may be running in those, or return
// there.
struct dagr_error *dagr_jit_free_replaced(const struct dagr_jit *jit);

// Returns whether there is a stack map at an address in the code of any module. That of a statepoint is at its return
// address. It writes the map, and as many of its locations as there is room for.
bool dagr_jit_stack_map(const struct dagr_jit *jit,
                        const void *address,
                        struct dagr_stack_map *map,
                        struct dagr_location *locations,
                        size_t room);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* DAGR_H */
