/* The part of CPython's stable ABI (3.11) and of NumPy 2's ABI that the extension uses.
   It is declared here so that the extension builds for any target without either project's headers. */
#ifndef MSC_PYTHON_ABI_H
#define MSC_PYTHON_ABI_H

#include <stdint.h>

#pragma GCC visibility push(default)

typedef intptr_t Py_ssize_t;
typedef struct PyObject {
    Py_ssize_t references;
    struct PyObject *type;
} PyObject;

typedef struct PyMethodDef {
    const char *name;
    void *function;
    int flags;
    const char *doc;
} PyMethodDef;
enum { METH_VARARGS = 0x01, METH_KEYWORDS = 0x02, METH_FASTCALL = 0x80, Py_PRINT_RAW = 1, PYTHON_ABI_VERSION = 3 };

typedef struct PyModuleDef {
    PyObject head;
    void *init;
    Py_ssize_t index;
    PyObject *copy;
    const char *name, *doc;
    Py_ssize_t state_size;
    PyMethodDef *methods;
    void *slots, *traverse, *clear;
    void (*free)(void *module);
} PyModuleDef;

extern PyObject _Py_NoneStruct, _Py_TrueStruct, _Py_FalseStruct;
extern PyObject PyBool_Type, PyLong_Type, PyFloat_Type, PyComplex_Type, PyUnicode_Type, PyBytes_Type;
extern PyObject PyTuple_Type, PyList_Type, PySet_Type, PyDict_Type;
extern PyObject *PyExc_BufferError, *PyExc_ImportError, *PyExc_RuntimeError, *PyExc_TypeError;
#define Py_None (&_Py_NoneStruct)
#define Py_True (&_Py_TrueStruct)
#define Py_False (&_Py_FalseStruct)

void Py_IncRef(PyObject *);
void Py_DecRef(PyObject *); /* takes NULL */
int PyArg_ParseTuple(PyObject *, const char *format, ...);
PyObject *Py_BuildValue(const char *format, ...);

PyObject *PyErr_Occurred(void);
void PyErr_Clear(void);
void PyErr_Fetch(PyObject **type, PyObject **value, PyObject **traceback);
void PyErr_Restore(PyObject *type, PyObject *value, PyObject *traceback);
void PyErr_SetObject(PyObject *type, PyObject *value);
PyObject *PyErr_Format(PyObject *type, const char *format, ...);
PyObject *PyErr_NoMemory(void);
int PyErr_CheckSignals(void);

PyObject *PyLong_FromLongLong(long long);
long long PyLong_AsLongLongAndOverflow(PyObject *, int *overflow);
PyObject *PyFloat_FromDouble(double);
double PyFloat_AsDouble(PyObject *);
PyObject *PyComplex_FromDoubles(double, double);
double PyComplex_RealAsDouble(PyObject *);
double PyComplex_ImagAsDouble(PyObject *);
PyObject *PyUnicode_DecodeUTF8(const char *, Py_ssize_t, const char *errors);
const char *PyUnicode_AsUTF8AndSize(PyObject *, Py_ssize_t *);
PyObject *PyBytes_FromStringAndSize(const char *, Py_ssize_t);
int PyBytes_AsStringAndSize(PyObject *, char **, Py_ssize_t *);

PyObject *PyTuple_New(Py_ssize_t);
Py_ssize_t PyTuple_Size(PyObject *);
PyObject *PyTuple_GetItem(PyObject *, Py_ssize_t);
int PyTuple_SetItem(PyObject *, Py_ssize_t, PyObject *);
PyObject *PyList_New(Py_ssize_t);
PyObject *PyList_AsTuple(PyObject *);
int PyList_SetItem(PyObject *, Py_ssize_t, PyObject *);
PyObject *PySet_New(PyObject *iterable);
PyObject *PyDict_New(void);
Py_ssize_t PyDict_Size(PyObject *);
PyObject *PyDict_GetItem(PyObject *, PyObject *key);
int PyDict_SetItem(PyObject *, PyObject *key, PyObject *value);
PyObject *PyDict_Items(PyObject *);
int PyDict_MergeFromSeq2(PyObject *, PyObject *pairs, int override);
PyObject *PySequence_Tuple(PyObject *);

PyObject *PyObject_GetAttr(PyObject *, PyObject *name);
PyObject *PyObject_GetAttrString(PyObject *, const char *name);
PyObject *PyObject_CallObject(PyObject *, PyObject *args);
PyObject *PyObject_CallFunction(PyObject *, const char *format, ...);
PyObject *PyImport_ImportModule(const char *);
PyObject *PySys_GetObject(const char *);
int PySys_SetObject(const char *, PyObject *);
int PyFile_WriteObject(PyObject *, PyObject *file, int flags);

PyObject *PyCapsule_New(void *, const char *name, void (*destructor)(PyObject *));
void *PyCapsule_GetPointer(PyObject *, const char *name);
int PyCapsule_IsValid(PyObject *, const char *name);
int PyCapsule_SetName(PyObject *, const char *name);
void *PyCapsule_GetContext(PyObject *);
int PyCapsule_SetContext(PyObject *, void *);
PyObject *PyCFunction_NewEx(PyMethodDef *, PyObject *self, PyObject *module_name);
PyObject *PyModuleDef_Init(PyModuleDef *);
PyObject *PyModule_Create2(PyModuleDef *, int version);
void *PyModule_GetState(PyObject *);

int Py_IsInitialized(void);
int PyGILState_Ensure(void);
void PyGILState_Release(int state);
void *PyEval_SaveThread(void);
void PyEval_RestoreThread(void *);
void *PyThread_allocate_lock(void);
void PyThread_free_lock(void *);
int PyThread_acquire_lock(void *, int wait);
void PyThread_release_lock(void *);
unsigned long PyThread_get_thread_ident(void);

#pragma GCC visibility pop

/* The leading fields of PyArray_Descr and PyArrayObject. */
typedef struct numpy_descr {
    PyObject head;
    PyObject *scalar_type;
    char kind, code, byte_order, unused;
    int type_number;
} numpy_descr;

typedef struct numpy_array {
    PyObject head;
    char *data;
    int rank;
    int64_t *shape, *strides;
    PyObject *base;
    numpy_descr *descr;
    int flags;
} numpy_array;

enum { NUMPY_WRITEABLE = 0x400 };

#endif
