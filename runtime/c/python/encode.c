/* Turns Python arguments into the words of a call. */
#include <string.h>

#include "extension.h"

static bool add_bits(const py_model *model, msc_session *session, const void *value, size_t size) {
    uint64_t word = 0;
    memcpy(&word, value, size);
    return model->host->add_word(session, word) == MSC_OK;
}

static bool add_integer(const py_model *model, msc_session *session, int64_t value) {
    return add_bits(model, session, &value, sizeof value);
}

static bool add_double(const py_model *model, msc_session *session, double value) {
    return add_bits(model, session, &value, sizeof value);
}

static bool read_int(PyObject *value, int64_t *number) {
    int overflow = 1;
    if (value->type == &PyLong_Type) *number = PyLong_AsLongLongAndOverflow(value, &overflow);
    return !overflow;
}

static bool encode_python_number(const py_model *model, msc_session *session, msc_dtype dtype, PyObject *value) {
    int64_t integer;
    switch (dtype) {
    case MSC_BOOL: return value->type == &PyBool_Type && add_integer(model, session, value == Py_True);
    case MSC_I64: return read_int(value, &integer) && add_integer(model, session, integer);
    case MSC_F64: return value->type == &PyFloat_Type && add_double(model, session, PyFloat_AsDouble(value));
    case MSC_C128:
        return value->type == &PyComplex_Type && add_double(model, session, PyComplex_RealAsDouble(value)) &&
               add_double(model, session, PyComplex_ImagAsDouble(value));
    default: return false;
    }
}

static bool encode_numpy_scalar(const py_model *model, msc_session *session, msc_dtype dtype, PyObject *value) {
    if (value->type != model->numpy.descrs[dtype]->scalar_type) return false;
    _Alignas(16) char bytes[16];
    model->numpy.read_scalar(value, bytes);
    size_t size = (size_t)msc_itemsize(dtype);
    if (!msc_is_complex(dtype)) return add_bits(model, session, bytes, size);
    return add_bits(model, session, bytes, size / 2) && add_bits(model, session, bytes + size / 2, size / 2);
}

/* The common conversions, to spare them the trip through Python. */
static bool encode_widened(const py_model *model, msc_session *session, msc_dtype dtype, PyObject *value) {
    int64_t integer;
    if (encode_python_number(model, session, dtype, value) || encode_numpy_scalar(model, session, dtype, value)) {
        return true;
    }
    if (dtype == MSC_F64) return read_int(value, &integer) && add_double(model, session, (double)integer);
    if (dtype != MSC_F32 || value->type != &PyFloat_Type) return false;
    float narrowed = (float)PyFloat_AsDouble(value);
    return add_bits(model, session, &narrowed, sizeof narrowed);
}

/* The call holds every array and text, because other threads may drop them while the GIL is released. */
static void hold_if_added(msc_session *session, int64_t arguments_before, PyObject *value) {
    if (session->call.arguments.count > arguments_before) Py_IncRef(value);
}

void rewind_arguments(msc_session *session, int64_t arguments, int64_t inputs) {
    msc_vector *added = &session->call.arguments;
    while (added->count > arguments) Py_DecRef(((msc_argument *)added->items)[--added->count].handle);
    session->call.inputs.count = inputs;
}

static bool encode_text(const py_model *model, msc_session *session, const msc_type *type, PyObject *value) {
    char *data = NULL;
    Py_ssize_t size = 0;
    if (type->kind == MSC_KIND_BYTES) {
        if (value->type == &PyBytes_Type) PyBytes_AsStringAndSize(value, &data, &size);
    } else if (value->type == &PyUnicode_Type && !(data = (char *)PyUnicode_AsUTF8AndSize(value, &size))) {
        PyErr_Clear();
    }
    int64_t before = session->call.arguments.count;
    bool added = data && model->host->add_text(session, type, (msc_text){data, size}, value) == MSC_OK;
    hold_if_added(session, before, value);
    return added;
}

static bool encode_device_array(const py_model *model, msc_session *session, const msc_type *type, PyObject *value) {
    enum { ADDRESS, DTYPE, READ_ONLY, SIZES };
    int64_t words[SIZES + 2 * MSC_MAX_RANK], before = session->call.arguments.count;
    PyObject *packed = PyObject_GetAttrString(value, "_words");
    char *data;
    Py_ssize_t size = 0;
    if (!packed || PyBytes_AsStringAndSize(packed, &data, &size)) PyErr_Clear();
    bool has_rank = size == 8 * (SIZES + 2 * type->count) && (size_t)size <= sizeof words;
    if (has_rank) memcpy(words, data, (size_t)size);
    Py_DecRef(packed);
    if (!has_rank || words[DTYPE] != type->dtype) return false;
    msc_status status = model->host->add_array(session, type, (void *)words[ADDRESS], type->count, words + SIZES,
                                               words + SIZES + type->count, words[READ_ONLY], value);
    hold_if_added(session, before, value);
    if (status == MSC_OK) ((msc_argument *)session->call.arguments.items)[before].on_device = true;
    return status == MSC_OK;
}

static bool encode_array(const py_model *model, msc_session *session, const msc_type *type, PyObject *value) {
    if (value->type == model->device_array) return encode_device_array(model, session, type, value);
    const numpy_array *array = (numpy_array *)value;
    if (value->type != model->numpy.array_type || !has_dtype(array, type->dtype) || array->rank != type->count) {
        return false;
    }
    int64_t before = session->call.arguments.count;
    msc_status status = model->host->add_array(session, type, array->data, array->rank, array->shape, array->strides,
                                               !(array->flags & NUMPY_WRITEABLE), value);
    hold_if_added(session, before, value);
    return status == MSC_OK;
}

/* A new reference to item `at` of a tuple, fixed dict or record, or NULL. */
static PyObject *member_of(const py_model *model, const msc_type *type, PyObject *value, int32_t at) {
    if (type->kind == MSC_KIND_TUPLE) return retained(PyTuple_GetItem(value, at));
    PyObject *key = PyTuple_GetItem(fields_of(model, type)->keys, at);
    if (type->kind == MSC_KIND_FIXED_DICT) return retained(PyDict_GetItem(value, key));
    PyObject *member = PyObject_GetAttr(value, key);
    if (!member) PyErr_Clear();
    return member;
}

static bool encode_members(const py_model *model, msc_session *session, const msc_type *type, PyObject *value,
                           bool widen) {
    bool fine = true;
    for (int32_t at = 0; fine && at < type->count; at++) {
        PyObject *member = member_of(model, type, value, at);
        fine = member && encode_value(model, session, &type->items[at], member, widen);
        Py_DecRef(member);
    }
    return fine;
}

/* Works on a snapshot, since reading a record's attribute can run code that changes the container. */
static bool encode_sequence(const py_model *model, msc_session *session, const msc_type *type, PyObject *value,
                            bool widen) {
    PyObject *iterable = type->kind == MSC_KIND_DICT ? PyDict_Items(value) : retained(value);
    PyObject *members = iterable ? PySequence_Tuple(iterable) : NULL;
    Py_DecRef(iterable);
    if (!members) {
        PyErr_Clear();
        return false;
    }
    Py_ssize_t count = PyTuple_Size(members);
    bool fine = add_integer(model, session, count);
    for (Py_ssize_t at = 0; fine && at < count; at++) {
        fine = encode_value(model, session, type->items, PyTuple_GetItem(members, at), widen);
    }
    Py_DecRef(members);
    return fine;
}

static bool encode_union(const py_model *model, msc_session *session, const msc_type *type, PyObject *value) {
    int64_t arguments = session->call.arguments.count, inputs = session->call.inputs.count;
    for (int32_t at = 0; at < type->count; at++) {
        if (add_integer(model, session, at) && encode_value(model, session, &type->items[at], value, false))
            return true;
        rewind_arguments(session, arguments, inputs);
    }
    return false;
}

bool encode_value(const py_model *model, msc_session *session, const msc_type *type, PyObject *value, bool widen) {
    switch ((msc_kind)type->kind) {
    case MSC_KIND_NONE: return value == Py_None;
    case MSC_KIND_NUMBER: return (widen ? encode_widened : encode_python_number)(model, session, type->dtype, value);
    case MSC_KIND_SCALAR: return (widen ? encode_widened : encode_numpy_scalar)(model, session, type->dtype, value);
    case MSC_KIND_STR:
    case MSC_KIND_BYTES: return encode_text(model, session, type, value);
    case MSC_KIND_ARRAY: return encode_array(model, session, type, value);
    case MSC_KIND_TUPLE:
        return value->type == &PyTuple_Type && PyTuple_Size(value) == type->count &&
               encode_members(model, session, type, value, widen);
    case MSC_KIND_FIXED_DICT:
        return value->type == &PyDict_Type && PyDict_Size(value) == type->count &&
               encode_members(model, session, type, value, widen);
    case MSC_KIND_RECORD: {
        PyObject *only_class = fields_of(model, type)->only_class;
        return (only_class == Py_None ? value != Py_None : value->type == only_class) &&
               encode_members(model, session, type, value, widen);
    }
    case MSC_KIND_LIST: return value->type == &PyList_Type && encode_sequence(model, session, type, value, widen);
    case MSC_KIND_SET: return value->type == &PySet_Type && encode_sequence(model, session, type, value, widen);
    case MSC_KIND_DICT: return value->type == &PyDict_Type && encode_sequence(model, session, type, value, widen);
    case MSC_KIND_CLOSURE: return model->host->add_closure(session, type, closure_in(value)) == MSC_OK;
    case MSC_KIND_UNION: return encode_union(model, session, type, value);
    case MSC_KIND_CONVERTED:
        return value->type == fields_of(model, type)->only_class &&
               encode_value(model, session, type->items, PyTuple_GetItem(value, 0), widen);
    case MSC_KIND_RECURSIVE:
    case MSC_KIND_REFERENCE: break; /* only results have these */
    }
    return false;
}
