#include <fenv.h>

/* Whether the invalid exception has been raised since the last call. */
int took_invalid(void) {
    int was_raised = fetestexcept(FE_INVALID) != 0;
    feclearexcept(FE_ALL_EXCEPT);
    return was_raised;
}
