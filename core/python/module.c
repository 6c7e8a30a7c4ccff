/* hashroot._core. The stub file, _core.pyi, documents it. */
#include "binding.h"

#include "hash/kernel.h"
#include "slh_dsa/internal.h"

static PyObject *verdict(hashroot_status status, const char *scheme) {
    if (status != HASHROOT_OK && status != HASHROOT_BAD_SIGNATURE) {
        return hr_py_raise(status, scheme);
    }
    return PyBool_FromLong(status == HASHROOT_OK);
}

/* ML-DSA and Falcon check a short message in tens of microseconds. Winning the GIL back from a busy
 * thread can take 5 ms, so those calls keep it. Returns NULL if it is kept. */
static PyThreadState *release_gil_if_slow(bool is_lattice, size_t message_size) {
    enum { SHORT_MESSAGE = 16 * 1024 };
    return is_lattice && message_size <= SHORT_MESSAGE ? NULL : PyEval_SaveThread();
}

static void regain_gil(PyThreadState *thread) {
    if (thread != NULL) {
        PyEval_RestoreThread(thread);
    }
}

static bool starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

static PyObject *verify(PyObject *Py_UNUSED(module), PyObject *args, PyObject *kwargs) {
    static char *keywords[] = {"scheme", "public_key", "message", "signature", NULL};
    const char *scheme;
    hr_py_bytes key, message, signature;
    if (!PyArg_ParseTupleAndKeywords(args, kwargs, "sO&O&O&:verify", keywords, &scheme,
                                     hr_py_to_bytes, &key, hr_py_to_bytes, &message, hr_py_to_bytes,
                                     &signature)) {
        return NULL;
    }
    bool is_lattice = starts_with(scheme, "ML-DSA-") || starts_with(scheme, "Falcon-");
    PyThreadState *thread = release_gil_if_slow(is_lattice, message.size);
    hashroot_status status = hashroot_verify(scheme, key.data, key.size, message.data, message.size,
                                             signature.data, signature.size);
    regain_gil(thread);
    return verdict(status, scheme);
}

static PyObject *verify_lattice(PyObject *Py_UNUSED(module), PyObject *args) {
    const char *name;
    hr_py_bytes key, message, signature, context;
    if (!PyArg_ParseTuple(args, "sO&O&O&O&:verify_lattice", &name, hr_py_to_bytes, &key,
                          hr_py_to_bytes, &message, hr_py_to_bytes, &signature, hr_py_to_bytes,
                          &context)) {
        return NULL;
    }
    PyThreadState *thread = release_gil_if_slow(true, message.size);
    hashroot_status status =
        hashroot_lattice_verify(name, key.data, key.size, message.data, message.size,
                                signature.data, signature.size, context.data, context.size);
    regain_gil(thread);
    return verdict(status, name);
}

static PyObject *slh_dsa_keygen(PyObject *Py_UNUSED(module), PyObject *args, PyObject *kwargs) {
    static char *keywords[] = {"name", "seed", NULL};
    const char *name;
    hr_py_bytes seed, key;
    if (!PyArg_ParseTupleAndKeywords(args, kwargs, "sO&:slh_dsa_keygen", keywords, &name,
                                     hr_py_to_bytes, &seed)) {
        return NULL;
    }
    PyObject *output = hr_py_new_output(hashroot_slh_dsa_private_key_size(name), &key);
    if (output == NULL) {
        return NULL;
    }
    PyThreadState *thread = PyEval_SaveThread();
    hashroot_status status =
        hashroot_slh_dsa_keygen(name, seed.data, seed.size, key.data, key.size);
    PyEval_RestoreThread(thread);
    return hr_py_finish(output, status, name);
}

static PyObject *slh_dsa_sign(PyObject *Py_UNUSED(module), PyObject *args, PyObject *kwargs) {
    static char *keywords[] = {"name", "private_key", "message", "randomness", NULL};
    const char *name;
    hr_py_bytes key, message, randomness, signature;
    if (!PyArg_ParseTupleAndKeywords(args, kwargs, "sO&O&O&:slh_dsa_sign", keywords, &name,
                                     hr_py_to_bytes, &key, hr_py_to_bytes, &message,
                                     hr_py_to_optional_bytes, &randomness)) {
        return NULL;
    }
    PyObject *output = hr_py_new_output(hashroot_slh_dsa_signature_size(name), &signature);
    if (output == NULL) {
        return NULL;
    }
    PyThreadState *thread = PyEval_SaveThread();
    hashroot_status status =
        hashroot_slh_dsa_sign(name, key.data, key.size, message.data, message.size, randomness.data,
                              randomness.size, signature.data, signature.size);
    PyEval_RestoreThread(thread);
    return hr_py_finish(output, status, name);
}

static PyObject *slh_dsa_sign_internal(PyObject *Py_UNUSED(module), PyObject *args) {
    const char *name;
    hr_py_bytes key, body, randomness, signature;
    if (!PyArg_ParseTuple(args, "sO&O&O&", &name, hr_py_to_bytes, &key, hr_py_to_bytes, &body,
                          hr_py_to_optional_bytes, &randomness)) {
        return NULL;
    }
    PyObject *output = hr_py_new_output(hashroot_slh_dsa_signature_size(name), &signature);
    if (output == NULL) {
        return NULL;
    }
    hr_slh_message message = {.body = body.data, .body_size = body.size};
    PyThreadState *thread = PyEval_SaveThread();
    hashroot_status status = hr_slh_sign(name, key.data, key.size, &message, randomness.data,
                                         randomness.size, signature.data, signature.size);
    PyEval_RestoreThread(thread);
    return hr_py_finish(output, status, name);
}

static PyObject *slh_dsa_verify_internal(PyObject *Py_UNUSED(module), PyObject *args) {
    const char *name;
    hr_py_bytes key, body, signature;
    if (!PyArg_ParseTuple(args, "sO&O&O&", &name, hr_py_to_bytes, &key, hr_py_to_bytes, &body,
                          hr_py_to_bytes, &signature)) {
        return NULL;
    }
    hr_slh_message message = {.body = body.data, .body_size = body.size};
    PyThreadState *thread = PyEval_SaveThread();
    hashroot_status status =
        hr_slh_verify(name, key.data, key.size, &message, signature.data, signature.size);
    PyEval_RestoreThread(thread);
    return verdict(status, name);
}

static PyObject *hash_kernels(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(args)) {
    PyObject *names = PyList_New(0);
    const char *kernel;
    for (size_t i = 0; names != NULL && (kernel = hashroot_hash_kernel(i)) != NULL; i++) {
        PyObject *name = PyUnicode_FromString(kernel);
        if (name == NULL || PyList_Append(names, name) < 0) {
            Py_CLEAR(names);
        }
        Py_XDECREF(name);
    }
    return names;
}

static PyObject *select_hash_kernel(PyObject *Py_UNUSED(module), PyObject *args) {
    const char *name;
    if (!PyArg_ParseTuple(args, "s", &name)) {
        return NULL;
    }
    if (!hr_kernel_select(name)) {
        return PyErr_Format(PyExc_ValueError, "%.80s: no such kernel on this processor", name);
    }
    Py_RETURN_NONE;
}

/* Long messages and nothing between the calls, so that only the kernel's own speed shows. */
static PyObject *sha256_flat_out(PyObject *Py_UNUSED(module), PyObject *args) {
    enum { BLOCKS = 8, SIZE = 64 * BLOCKS, LEAST_PADDING = 9 };
    Py_ssize_t blocks;
    if (!PyArg_ParseTuple(args, "n", &blocks)) {
        return NULL;
    }
    hr_row rows[HR_ROWS(SIZE)];
    hr_hash prefix;
    hr_lanes lanes;
    PyThreadState *thread = PyEval_SaveThread();
    hr_hash_init(&prefix, HR_SHA256);
    hr_lanes_init(&lanes, rows, &prefix, SIZE - LEAST_PADDING);
    for (; blocks > 0; blocks -= BLOCKS * HR_LANES) {
        hr_lanes_hash(&lanes, HR_LANES, rows, 32);
    }
    PyEval_RestoreThread(thread);
    Py_RETURN_NONE;
}

static PyMethodDef functions[] = {
    {"verify", HR_PY_WITH_KEYWORDS(verify), NULL},
    {"verify_lattice", verify_lattice, METH_VARARGS, NULL},
    {"slh_dsa_keygen", HR_PY_WITH_KEYWORDS(slh_dsa_keygen), NULL},
    {"slh_dsa_sign", HR_PY_WITH_KEYWORDS(slh_dsa_sign), NULL},
    {"hash_kernels", hash_kernels, METH_NOARGS, NULL},
    {"_select_hash_kernel", select_hash_kernel, METH_VARARGS, NULL},
    {"_sha256_flat_out", sha256_flat_out, METH_VARARGS, NULL},
    {"_slh_dsa_sign_internal", slh_dsa_sign_internal, METH_VARARGS, NULL},
    {"_slh_dsa_verify_internal", slh_dsa_verify_internal, METH_VARARGS, NULL},
    {0},
};

/* The stub's alias exists at run time too, so that annotations can name it. */
static int add_progress_alias(PyObject *module) {
    PyObject *abc = PyImport_ImportModule("collections.abc");
    PyObject *callable = abc == NULL ? NULL : PyObject_GetAttrString(abc, "Callable");
    PyObject *alias = callable == NULL
                          ? NULL
                          : PyObject_CallMethod(callable, "__class_getitem__", "(([OO]O))",
                                                &PyLong_Type, &PyLong_Type, &PyBaseObject_Type);
    int result = PyModule_AddObjectRef(module, "Progress", alias);
    Py_XDECREF(alias);
    Py_XDECREF(callable);
    Py_XDECREF(abc);
    return result;
}

static int add_stateful_key(PyObject *module) {
    PyObject *type = PyType_FromModuleAndSpec(module, &hr_py_stateful_key_spec, NULL);
    int result = PyModule_AddObjectRef(module, "StatefulKey", type);
    Py_XDECREF(type);
    return result;
}

static PyModuleDef_Slot slots[] = {
    {Py_mod_exec, HR_PY_SLOT(add_progress_alias)},
    {Py_mod_exec, HR_PY_SLOT(add_stateful_key)},
    {0},
};

static PyModuleDef definition = {
    .m_base = PyModuleDef_HEAD_INIT,
    .m_name = "hashroot._core",
    .m_doc =
        "The C core. Calls that hash release the GIL, except ML-DSA and Falcon on short messages.",
    .m_methods = functions,
    .m_slots = slots,
};

PyMODINIT_FUNC PyInit__core(void) {
    return PyModuleDef_Init(&definition);
}
