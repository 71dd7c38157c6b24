// A weak symbol that nothing defines is null, which no distance from the code or from the TOC may be able to say.
// link: static shared lld
#include "../support/check.h"

#define WEAK extern __attribute__((weak))
#define HIDDEN __attribute__((visibility("hidden")))

WEAK int absent[100];
WEAK int absent_function(void);
WEAK HIDDEN int absent_hidden[100];
WEAK HIDDEN int absent_hidden_function(void);
WEAK int puts(const char *);

void *volatile table[] = {absent, absent_function, absent_hidden, puts};

APART int call_if_there(void) { return absent_function ? absent_function() : 5; }
APART int call_hidden_if_there(void) { return absent_hidden_function ? absent_hidden_function() : 6; }
APART int read_if_there(void) { return absent ? absent[3] : absent_hidden ? absent_hidden[4] : 7; }
APART unsigned long address_after(void) { return (unsigned long)absent + 40; }

int main(void) {
  CHECK(!absent && !absent_function && !absent_hidden && !absent_hidden_function);
  CHECK(call_if_there() == 5 && call_hidden_if_there() == 6 && read_if_there() == 7 && address_after() == 40);
  CHECK(!table[0] && !table[1] && !table[2] && table[3] == (void *)puts);
  return 0;
}
