/* Turns the output words of a call into Python objects. */
#include <string.h>

#include "extension.h"

static double double_in(uint64_t word) {
    double value;
    memcpy(&value, &word, sizeof value);
    return value;
}

static PyObject *decode_python_number(msc_dtype dtype, const uint64_t **words) {
    uint64_t word = *(*words)++;
    switch (dtype) {
    case MSC_BOOL: return retained(word & 0xFF ? Py_True : Py_False);
    case MSC_I64: return PyLong_FromLongLong((long long)word);
    case MSC_F64: return PyFloat_FromDouble(double_in(word));
    default: return PyComplex_FromDoubles(double_in(word), double_in(*(*words)++));
    }
}

static PyObject *decode_numpy_scalar(const py_model *model, msc_dtype dtype, const uint64_t **words) {
    _Alignas(16) char bytes[16];
    memcpy(bytes, (*words)++, 8);
    if (msc_is_complex(dtype)) memcpy(bytes + msc_itemsize(dtype) / 2, (*words)++, 8);
    return model->numpy.new_scalar(bytes, model->numpy.descrs[dtype], NULL);
}

/* Libraries are never unloaded, so the release function outlives every result. */
static void release_capsule(PyObject *capsule) {
    ((void (*)(void *))PyCapsule_GetContext(capsule))(PyCapsule_GetPointer(capsule, NULL));
}

static PyObject *owner_capsule(const py_model *model, void *owner) {
    PyObject *capsule = PyCapsule_New(owner, NULL, release_capsule);
    if (capsule) {
        PyCapsule_SetContext(capsule, model->host->release_owner);
    } else {
        model->host->release_owner(owner);
    }
    return capsule;
}

static bool is_same_view(const msc_array *a, const msc_array *b) {
    if (a->data != b->data || a->dtype != b->dtype || a->rank != b->rank) return false;
    for (int32_t axis = 0; axis < a->rank; axis++) {
        if (a->shape[axis] != b->shape[axis] || (a->shape[axis] > 1 && a->strides[axis] != b->strides[axis]))
            return false;
    }
    return true;
}

static bool is_broadcast(const msc_array *array) {
    for (int32_t axis = 0; axis < array->rank; axis++) {
        if (array->shape[axis] > 1 && array->strides[axis] == 0) return msc_array_size(array) > 0;
    }
    return false;
}

/* The result keeps the model, and so the pool that its memory returns to, alive. */
static void release_device_capsule(PyObject *capsule) {
    PyObject *model = PyCapsule_GetContext(capsule);
    model_in(model)->host->release_device_owner(PyCapsule_GetPointer(capsule, NULL));
    Py_DecRef(model);
}

static PyObject *decode_device_array(const py_model *model, const msc_array *array, const msc_argument *viewed) {
    if (viewed && is_same_view(array, &viewed->array)) return PyObject_GetAttrString(viewed->handle, "_original");
    PyObject *owner = viewed ? retained(viewed->handle) : PyCapsule_New(array->owner, NULL, release_device_capsule);
    if (!owner) return model->host->release_device_owner(array->owner), NULL;
    if (!viewed) PyCapsule_SetContext(owner, retained(model->capsule));
    bool read_only = (viewed && viewed->read_only) || is_broadcast(array);
    return PyObject_CallFunction(model->device_array, "ONLiNNO", model->extension, owner, (long long)array->data,
                                 (int)array->dtype, tuple_of_sizes(array->shape, array->rank),
                                 tuple_of_sizes(array->strides, array->rank), read_only ? Py_True : Py_False);
}

static PyObject *decode_array(const py_model *model, msc_session *session, const msc_type *type,
                              const uint64_t **words) {
    msc_array array;
    const msc_argument *viewed;
    if (model->host->take_array(session, type, *words, &array, &viewed)) {
        return raise_exception(model, pending_texts(session)), NULL;
    }
    *words += msc_array_result_words(type);
    if (viewed ? viewed->on_device : session->call.on_device) return decode_device_array(model, &array, viewed);
    if (viewed && is_same_view(&array, &viewed->array)) return retained(viewed->handle);

    PyObject *base = viewed ? retained(viewed->handle) : owner_capsule(model, array.owner);
    if (!base) return NULL;
    const numpy_api *numpy = &model->numpy;
    numpy_descr *descr = numpy->descrs[array.dtype];
    int flags = (viewed && viewed->read_only) || is_broadcast(&array) ? 0 : NUMPY_WRITEABLE;
    Py_IncRef(&descr->head);
    PyObject *result =
        numpy->new_array(numpy->array_type, descr, array.rank, array.shape, array.strides, array.data, flags, NULL);
    if (result && numpy->set_base(result, base) == 0) return result;
    Py_DecRef(result ? result : base); /* set_base takes `base` even when it fails */
    return NULL;
}

/* Gives up `used`, and passes on what was made from it. */
static PyObject *instead_of(PyObject *used, PyObject *made) {
    Py_DecRef(used);
    return made;
}

static PyObject *decode_tuple(const py_model *model, msc_session *session, const msc_type *type,
                              const uint64_t **words) {
    PyObject *tuple = PyTuple_New(type->count);
    for (int32_t at = 0; tuple && at < type->count; at++) {
        PyObject *member = decode_value(model, session, &type->items[at], words);
        if (!member) return instead_of(tuple, NULL);
        PyTuple_SetItem(tuple, at, member);
    }
    return tuple;
}

static PyObject *decode_list(const py_model *model, msc_session *session, const msc_type *type,
                             const uint64_t **words) {
    Py_ssize_t count = (Py_ssize_t) * (*words)++;
    PyObject *list = PyList_New(count);
    for (Py_ssize_t at = 0; list && at < count; at++) {
        PyObject *member = decode_value(model, session, type->items, words);
        if (!member) return instead_of(list, NULL);
        PyList_SetItem(list, at, member);
    }
    return list;
}

static PyObject *dict_of_keys(PyObject *keys, PyObject *values) {
    PyObject *dict = PyDict_New();
    for (Py_ssize_t at = 0; dict && at < PyTuple_Size(keys); at++) {
        if (PyDict_SetItem(dict, PyTuple_GetItem(keys, at), PyTuple_GetItem(values, at))) return instead_of(dict, NULL);
    }
    return dict;
}

static PyObject *dict_of_pairs(PyObject *pairs) {
    PyObject *dict = PyDict_New();
    return dict && PyDict_MergeFromSeq2(dict, pairs, 1) ? instead_of(dict, NULL) : dict;
}

PyObject *decode_value(const py_model *model, msc_session *session, const msc_type *type, const uint64_t **words) {
    PyObject *members;
    const msc_block *text;
    switch ((msc_kind)type->kind) {
    case MSC_KIND_NONE: break;
    case MSC_KIND_NUMBER: return decode_python_number(type->dtype, words);
    case MSC_KIND_SCALAR: return decode_numpy_scalar(model, type->dtype, words);
    case MSC_KIND_STR:
        text = (msc_block *)(uintptr_t)*(*words)++;
        return PyUnicode_DecodeUTF8(text->data, text->bytes, "surrogatepass");
    case MSC_KIND_BYTES:
        text = (msc_block *)(uintptr_t)*(*words)++;
        return PyBytes_FromStringAndSize(text->data, text->bytes);
    case MSC_KIND_ARRAY: return decode_array(model, session, type, words);
    case MSC_KIND_RECURSIVE:
    case MSC_KIND_REFERENCE: return decode_value(model, session, type->items, words);
    case MSC_KIND_CLOSURE:
        members = wrap_closure(model, session, type, *(*words)++);
        return members ? PyObject_CallFunction(fields_of(model, type)->make, "N", members) : NULL;
    case MSC_KIND_TUPLE: return decode_tuple(model, session, type, words);
    case MSC_KIND_FIXED_DICT:
        members = decode_tuple(model, session, type, words);
        return members ? instead_of(members, dict_of_keys(fields_of(model, type)->keys, members)) : NULL;
    case MSC_KIND_CONVERTED:
    case MSC_KIND_RECORD:
        members = decode_tuple(model, session, type, words);
        return members ? instead_of(members, PyObject_CallObject(fields_of(model, type)->make, members)) : NULL;
    case MSC_KIND_LIST:
        members = decode_list(model, session, type, words);
        return members && type->frozen ? instead_of(members, PyList_AsTuple(members)) : members;
    case MSC_KIND_SET:
        members = decode_list(model, session, type, words);
        return members ? instead_of(members, PySet_New(members)) : NULL;
    case MSC_KIND_DICT:
        members = decode_list(model, session, type, words);
        return members ? instead_of(members, dict_of_pairs(members)) : NULL;
    case MSC_KIND_UNION: return decode_value(model, session, &type->items[*(*words)++], words);
    }
    return retained(Py_None);
}
