/* Finds the few NumPy functions that the extension needs in NumPy's table of them. */
#include "extension.h"

enum { ARRAY_TYPE = 2, DESCR_FROM_TYPE = 45, SCALAR = 60, SCALAR_AS_CTYPE = 62, NEW_FROM_DESCR = 94, SET_BASE = 282 };
enum { NPY_LONG = 7, NPY_ULONG, NPY_LONGLONG, NPY_ULONGLONG, NEWEST_KNOWN_ABI = 0x02FFFFFF };

static const int8_t TYPE_NUMBERS[] = {
    [MSC_BOOL] = 0,
    [MSC_I8] = 1, [MSC_I16] = 3, [MSC_I32] = 5, [MSC_I64] = NPY_LONG,
    [MSC_U8] = 2, [MSC_U16] = 4, [MSC_U32] = 6, [MSC_U64] = NPY_ULONG,
    [MSC_F16] = 23, [MSC_F32] = 11, [MSC_F64] = 12, [MSC_C64] = 14, [MSC_C128] = 15,
};

bool import_numpy(numpy_api *numpy) {
    PyObject *module = PyImport_ImportModule("numpy._core._multiarray_umath");
    PyObject *capsule = module ? PyObject_GetAttrString(module, "_ARRAY_API") : NULL;
    void **table = capsule ? PyCapsule_GetPointer(capsule, NULL) : NULL;
    Py_DecRef(capsule);
    Py_DecRef(module);
    if (!table) return false;
    if (((unsigned (*)(void))table[0])() > NEWEST_KNOWN_ABI) {
        PyErr_Format(PyExc_ImportError, "this artifact was built for NumPy 2; build it again with a newer msc");
        return false;
    }
    numpy->array_type = table[ARRAY_TYPE];
    numpy->new_scalar = table[SCALAR];
    numpy->read_scalar = table[SCALAR_AS_CTYPE];
    numpy->new_array = table[NEW_FROM_DESCR];
    numpy->set_base = table[SET_BASE];
    for (int dtype = 0; dtype <= MSC_C128; dtype++) { /* NumPy's own descriptors live for ever */
        numpy->descrs[dtype] = ((numpy_descr * (*)(int)) table[DESCR_FROM_TYPE])(TYPE_NUMBERS[dtype]);
    }
    return true;
}

bool has_dtype(const numpy_array *array, msc_dtype dtype) {
    int number = array->descr->type_number;
    if (number == NPY_LONGLONG || number == NPY_ULONGLONG) number -= NPY_LONGLONG - NPY_LONG;
    return number == TYPE_NUMBERS[dtype] && array->descr->byte_order != '>'; /* every target is little-endian */
}
