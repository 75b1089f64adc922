/* Libraries that take turns at one address. */
#include "check.h"
#include <dlfcn.h>

int main(void) {
    for (int i = 0; i < 3; i++) {
        void *library = dlopen("libm.so.6", RTLD_LAZY);
        printf("%f\n", ((double (*)(double))dlsym(library, "cos"))(i));
        CHECK(dlclose(library) == 0 && (library = dlopen("libresolv.so.2", RTLD_NOW)) && dlclose(library) == 0);
    }
}
