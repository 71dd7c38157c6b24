// Each model, with values that must outlive the search for a variable.
// link: static shared lld
#include <pthread.h>
#include "../support/check.h"

__attribute__((tls_model("global-dynamic"))) __thread long general = 1;
__attribute__((tls_model("local-dynamic"))) static __thread long local[2] = {2, 3};
__attribute__((tls_model("initial-exec"))) __thread long initial = 4;
static __thread long whichever;

APART static double step(double x, long n) { return x * (general += n) + (local[n & 1] += n) + (initial += n) + (whichever += n) + x; }
static void *other(void *unused) { return (void *)(long)step(HIDE(2.0), HIDE(10)); }

int main(void) {
    pthread_t thread;
    void *theirs;
    CHECK(step(HIDE(0.5), HIDE(1)) == 11.5);
    pthread_create(&thread, 0, other, 0), pthread_join(thread, &theirs);
    CHECK((long)theirs == 60 && general == 2 && local[0] == 2 && local[1] == 4 && initial == 5 && whichever == 1);
}
