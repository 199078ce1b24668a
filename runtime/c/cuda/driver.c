/* Opens NVIDIA's driver. */
#include "driver.h"

#include <dlfcn.h>

const char *msc_open_driver(msc_driver *driver) {
    void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NODELETE);
    if (!library) return "this library was built for CUDA, and NVIDIA's driver (libcuda.so.1) is not installed";
#define MSC_FIND(name, symbol, parameters) \
    if (!(*(void **)&driver->name = dlsym(library, #symbol))) return "NVIDIA's driver is too old: it lacks " #symbol;
    MSC_DRIVER_FUNCTIONS(MSC_FIND)
#undef MSC_FIND
    return NULL;
}
