// The unwinder checks each signed return address, with the key that the frame's table names.
__attribute__((noinline)) void fail(int code) { throw code; }
__attribute__((noinline, target("branch-protection=pac-ret"))) int with_a_key(int code) { return fail(code), 1; }
__attribute__((noinline)) int pass_on(int code) { return with_a_key(code) + 1; }

int main(int count, char **) {
    try {
        return pass_on(count);
    } catch (int code) {
        return code - 1;
    }
}
