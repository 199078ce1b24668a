/* Takes DLPack's capsules apart, and makes them. The loader's `_device.py` speaks the rest of the protocol. */
#include <stdlib.h>
#include <string.h>

#include "extension.h"

enum { DL_MAJOR_VERSION = 1, DL_CUDA = 2, DL_READ_ONLY = 1, DL_IS_COPIED = 2 };

/* DLTensor, DLManagedTensor and DLManagedTensorVersioned. */
typedef struct dl_tensor {
    void *data;
    int32_t device_type, device_id, rank;
    uint8_t code, bits;
    uint16_t lanes;
    int64_t *shape, *strides; /* in elements; without strides it is C-contiguous */
    uint64_t byte_offset;
} dl_tensor;

typedef struct dl_legacy {
    dl_tensor tensor;
    void *manager;
    void (*deleter)(struct dl_legacy *);
} dl_legacy;

typedef struct dl_versioned {
    uint32_t major, minor;
    void *manager;
    void (*deleter)(struct dl_versioned *);
    uint64_t flags;
    dl_tensor tensor;
} dl_versioned;

#define LEGACY_NAME "dltensor"
#define VERSIONED_NAME "dltensor_versioned"

/* A capsule that a consumer has taken has another name, and is no longer ours to delete. */
static void delete_unless_used(PyObject *capsule) {
    PyObject *error[3];
    PyErr_Fetch(&error[0], &error[1], &error[2]); /* a deleter may run Python code */
    if (PyCapsule_IsValid(capsule, VERSIONED_NAME)) {
        dl_versioned *managed = PyCapsule_GetPointer(capsule, VERSIONED_NAME);
        if (managed->deleter) managed->deleter(managed);
    } else if (PyCapsule_IsValid(capsule, LEGACY_NAME)) {
        dl_legacy *managed = PyCapsule_GetPointer(capsule, LEGACY_NAME);
        if (managed->deleter) managed->deleter(managed);
    }
    PyErr_Restore(error[0], error[1], error[2]);
}

PyObject *tuple_of_sizes(const int64_t *sizes, int32_t count) {
    PyObject *tuple = PyTuple_New(count);
    for (int32_t at = 0; tuple && at < count; at++) PyTuple_SetItem(tuple, at, PyLong_FromLongLong(sizes[at]));
    return tuple;
}

PyObject *consume_tensor(PyObject *self, PyObject *args) {
    (void)self;
    PyObject *capsule;
    if (!PyArg_ParseTuple(args, "O", &capsule)) return NULL;
    bool is_versioned = PyCapsule_IsValid(capsule, VERSIONED_NAME);
    const char *name = is_versioned ? VERSIONED_NAME : LEGACY_NAME;
    void *managed = PyCapsule_GetPointer(capsule, name);
    PyObject *owner = managed ? PyCapsule_New(managed, name, delete_unless_used) : NULL;
    if (!owner) return NULL;
    PyCapsule_SetName(capsule, is_versioned ? "used_" VERSIONED_NAME : "used_" LEGACY_NAME);

    const dl_versioned *versioned = is_versioned ? managed : NULL;
    if (versioned && versioned->major != DL_MAJOR_VERSION) {
        PyErr_Format(PyExc_BufferError, "it has version %u of DLPack, not %d", versioned->major, DL_MAJOR_VERSION);
        return Py_DecRef(owner), NULL;
    }
    const dl_tensor *tensor = versioned ? &versioned->tensor : managed;
    /* Writing to a copy would change nothing that the caller can see. */
    bool read_only = versioned && versioned->flags & (DL_READ_ONLY | DL_IS_COPIED);
    return Py_BuildValue("NK(iii)NNO", owner, (unsigned long long)((uintptr_t)tensor->data + tensor->byte_offset),
                         tensor->code, tensor->bits, tensor->lanes, tuple_of_sizes(tensor->shape, tensor->rank),
                         tensor->strides ? tuple_of_sizes(tensor->strides, tensor->rank) : retained(Py_None),
                         read_only ? Py_True : Py_False);
}

typedef struct offered_tensor {
    union {
        dl_legacy legacy;
        dl_versioned versioned;
    };
    PyObject *owner;
    int64_t sizes[]; /* the shape, then the strides */
} offered_tensor;

/* A consumer may call this on any thread, even after Python has ended. */
static void withdraw(void *managed) {
    offered_tensor *offered = managed;
    if (Py_IsInitialized()) {
        int state = PyGILState_Ensure();
        Py_DecRef(offered->owner);
        PyGILState_Release(state);
    }
    free(offered);
}

static void withdraw_legacy(dl_legacy *managed) { withdraw(managed); }
static void withdraw_versioned(dl_versioned *managed) { withdraw(managed); }

PyObject *offer_tensor(PyObject *self, PyObject *args) {
    (void)self;
    PyObject *owner, *sizes;
    unsigned long long address;
    int is_versioned, read_only;
    dl_tensor tensor = {.device_type = DL_CUDA};
    if (!PyArg_ParseTuple(args, "OK(bbH)O!pp", &owner, &address, &tensor.code, &tensor.bits, &tensor.lanes,
                          &PyTuple_Type, &sizes, &read_only, &is_versioned)) {
        return NULL;
    }
    tensor.rank = (int32_t)(PyTuple_Size(sizes) / 2);
    offered_tensor *offered = malloc(sizeof *offered + 2 * (size_t)tensor.rank * sizeof(int64_t));
    if (!offered) return PyErr_NoMemory();
    for (int at = 0, overflow; at < 2 * tensor.rank; at++) {
        offered->sizes[at] = PyLong_AsLongLongAndOverflow(PyTuple_GetItem(sizes, at), &overflow);
    }
    tensor.data = (void *)(uintptr_t)address;
    tensor.shape = offered->sizes;
    tensor.strides = offered->sizes + tensor.rank;
    offered->owner = retained(owner);
    if (is_versioned) {
        uint64_t flags = read_only ? DL_READ_ONLY : 0;
        offered->versioned = (dl_versioned){DL_MAJOR_VERSION, 0, offered, withdraw_versioned, flags, tensor};
    } else {
        offered->legacy = (dl_legacy){tensor, offered, withdraw_legacy};
    }
    PyObject *capsule = PyCapsule_New(offered, is_versioned ? VERSIONED_NAME : LEGACY_NAME, delete_unless_used);
    if (!capsule) withdraw(offered);
    return capsule;
}
