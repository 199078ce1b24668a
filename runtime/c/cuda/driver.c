/* Opens NVIDIA's driver. */
#include "driver.h"

#include <dlfcn.h>

#ifdef MSC_EMULATED
const char msc_device_code[] = "";
#define MSC_DRIVER_SYMBOL(name) msc_emulated_symbol(name)
#else
#define MSC_DRIVER_SYMBOL(name) dlsym(library, name)
#endif

const char *msc_open_driver(msc_driver *driver) {
#ifndef MSC_EMULATED
    void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NODELETE);
    if (!library) return "this library was built for CUDA, and NVIDIA's driver (libcuda.so.1) is not installed";
#endif
#define MSC_FIND(name, symbol, parameters) \
    if (!(*(void **)&driver->name = MSC_DRIVER_SYMBOL(#symbol))) return "NVIDIA's driver is too old: it " \
                                                                        "lacks " #symbol;
    MSC_DRIVER_FUNCTIONS(MSC_FIND)
#undef MSC_FIND
    return NULL;
}
