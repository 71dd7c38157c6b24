extern int our_variable, common_variable;
extern __thread int our_thread_local;
void check_symbols(void);

int their_variable = 3;
__thread int their_thread_local = 31;
int their_function(void) { return 29; }
int overridden(void) { return 2; }

int main(void) {
    our_variable++, our_thread_local++, common_variable = 23;
    check_symbols();
}
