// Calls every function of the library, rightly and wrongly.
#include <assert.h>
#include <dagr.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef long Function(void);

static void succeed(dagr_error *error) {
    if (error) fprintf(stderr, "%s\n", dagr_error_message(error)), abort();
}

static void fail(dagr_error *error, dagr_error_kind kind, const char *words) {
    if (!strstr(dagr_error_message(error), words)) fprintf(stderr, "%s\n", dagr_error_message(error)), abort();
    assert(dagr_error_get_kind(error) == kind);
    dagr_error_free(error);
}

// The library has a copy of its own.
static dagr_module *read_text(const char *text) {
    char *copy = strdup(text);
    dagr_module *module;
    succeed(dagr_module_read(copy, strlen(copy), NULL, &module));
    free(copy);
    return module;
}

static dagr_error *try_add(const dagr_jit *jit, const char *text, dagr_loaded **loaded) {
    dagr_module *module = read_text(text);
    dagr_error *error = dagr_jit_add(jit, module, loaded);
    dagr_module_free(module);
    return error;
}

static dagr_loaded *add(const dagr_jit *jit, const char *text) {
    dagr_loaded *loaded;
    succeed(try_add(jit, text, &loaded));
    return loaded;
}

static long call(const dagr_loaded *loaded, const char *name) {
    void *address;
    succeed(dagr_loaded_address(loaded, name, &address));
    return ((Function *)address)();
}

static void count_warning(void *count, const char *message) { *(int *)count += strstr(message, "z80") != NULL; }

static void check_compiling(void) {
    dagr_options *options = dagr_options_new();
    dagr_module *module = read_text("define i32 @f(i32 %x) { ret i32 %x }");
    dagr_buffer buffer;
    succeed(dagr_options_set(options, "triple", "aarch64-linux-gnu"));
    succeed(dagr_module_assembly(module, options, &buffer));
    assert(strstr(buffer.bytes, ".arch") && strlen(buffer.bytes) == buffer.size);
    dagr_buffer_free(buffer);
    int warnings = 0;
    dagr_on_warning(count_warning, &warnings);
    succeed(dagr_options_set(options, "cpu", "z80"));
    succeed(dagr_module_object(module, options, &buffer));
    dagr_on_warning(NULL, NULL);
    assert(!memcmp(buffer.bytes, "\177ELF", 4) && warnings == 1);
    dagr_buffer_free(buffer);

    fail(dagr_options_set(options, "speed", "11"), DAGR_MISTAKE, "no option `speed`");
    fail(dagr_options_set(options, "optimize", "yes"), DAGR_MISTAKE, "`yes`");
    fail(dagr_options_set(options, "cpu", "\xff"), DAGR_MISTAKE, "UTF-8");
    fail(dagr_module_object(NULL, options, &buffer), DAGR_MISTAKE, "null");
    fail(dagr_module_object(module, options, NULL), DAGR_MISTAKE, "null");
    succeed(dagr_options_set(options, "triple", "riscv64-linux-gnu"));
    fail(dagr_module_object(module, options, &buffer), DAGR_UNSUPPORTED, "riscv64");
    dagr_module_free(module);
    fail(dagr_module_read("\n@g = global", 12, NULL, &module), DAGR_MISTAKE, "2:");
    dagr_options_free(options);
    dagr_options_free(NULL);
}

static long forty(void) { return 40; }
static bool only_labs(void *context, const char *name) { return !strcmp(name, context); }

static void check_jit(void) {
    dagr_jit *jit = dagr_jit_new(NULL);
    dagr_loaded *loaded;
    succeed(dagr_jit_define(jit, "forty", forty));
    succeed(dagr_jit_filter_process_symbols(jit, only_labs, "labs"));
    fail(try_add(jit, "declare void @cos()  @p = global ptr @cos", &loaded), DAGR_MISTAKE, "`cos` is not defined");
    succeed(dagr_jit_load_library(jit, "libm.so.6"));
    dagr_loaded_free(add(jit, "declare void @cos()  @p = global ptr @cos"));
    fail(dagr_jit_load_library(jit, "libnothing.so"), DAGR_MISTAKE, "libnothing.so");
    fail(dagr_jit_write_perf_map(NULL), DAGR_MISTAKE, "null");

    dagr_module *module = read_text("declare i64 @forty()  define i64 @main() { %x = call i64 @forty()  ret i64 %x }");
    int status;
    succeed(dagr_jit_run_main(jit, module, 1, (const char *[]){"name"}, &status));
    dagr_buffer object;
    succeed(dagr_jit_compile(jit, module, &object));
    fail(dagr_jit_add_object(jit, object.bytes, object.size - 1, &loaded), DAGR_MISTAKE, "damaged");
    succeed(dagr_jit_add_object(jit, object.bytes, object.size, &loaded));
    dagr_buffer_free(object);
    dagr_module_free(module);
    dagr_jit_free(jit);
    assert(status == 40 && call(loaded, "main") == 40);
    dagr_loaded_free(loaded);
}

static dagr_error *define_late(void *attempts, const dagr_jit *jit, const char *name) {
    if (++*(int *)attempts == 1) return dagr_error_new(name);
    dagr_loaded_free(add(jit, "define i64 @late() { ret i64 1 }"));
    return NULL;
}

static const void *substitute(void *words, const dagr_error *error) {
    return strstr(dagr_error_message(error), words) ? (const void *)forty : NULL;
}

static void check_late_binding(void) {
    dagr_jit *jit = dagr_jit_new(NULL);
    const void *declared, *late;
    int attempts = 0;
    succeed(dagr_jit_on_unbound_call(jit, substitute, "late"));
    succeed(dagr_jit_declare(jit, "late", &declared));
    dagr_loaded *user = add(jit, "declare i64 @late()  define i64 @f() { %x = call i64 @late()  ret i64 %x }");
    succeed(dagr_jit_define_lazily(jit, "late", define_late, &attempts, &late));
    assert(late == declared && call(user, "f") == 40 && call(user, "f") == 1 && ((Function *)late)() == 1 && attempts == 2);
    dagr_loaded_free(add(jit, "define i64 @late() { ret i64 2 }"));
    succeed(dagr_jit_free_replaced(jit));
    assert(call(user, "f") == 2);
    succeed(dagr_jit_undeclare(jit, "late"));
    assert(call(user, "f") == 40);
    dagr_loaded_free(user);
    dagr_jit_free(jit);
}

static void check_stack_maps(void) {
    dagr_jit *jit = dagr_jit_new(NULL);
    dagr_loaded *loaded = add(jit, "declare void @llvm.experimental.stackmap(i64, i32, ...)  define void @f() {"
        "call void (i64, i32, ...) @llvm.experimental.stackmap(i64 9, i32 0, i64 -5, i64 6)  ret void }");
    void *start;
    succeed(dagr_loaded_address(loaded, "f", &start));
    dagr_stack_map map;
    dagr_location first;
    for (int at = 0; !dagr_jit_stack_map(jit, (char *)start + at, &map, &first, 1); at++) assert(at < 32);
    assert(map.id == 9 && map.location_count == 2 && first.kind == DAGR_CONSTANT && first.number == -5);
    dagr_loaded_free(loaded);
    dagr_jit_free(jit);
}

int main(void) {
    check_compiling();
    check_jit();
    check_late_binding();
    check_stack_maps();
}
