/* The common case of RecordingMode.__torch_function__, which is the reference and gets every other case.
 *
 * It uses CPython's API alone, and is given all that it knows of PyTorch by compiled.py and direct_calls.py.
 * It adds nothing to the call tree or to the tables of metadata: whatever is new goes to Python once, and is
 * known afterwards. A function that returns NULL with no error set says "leave this to Python".
 */

#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <structmember.h>

#ifdef Py_GIL_DISABLED
#error "Importing this module would turn the GIL on."
#endif

/* One unit, so that the compiler can inline across the parts. Each needs those above it. */
#include "state.h"
#include "places.h"
#include "records.h"
#include "calls.h"
#include "direct_calls.h"

static PyObject *locate_method(PyObject *self, PyObject *frame) {
    if (!PyFrame_Check(frame))
        return PyErr_Format(PyExc_TypeError, "locate() takes a frame");
    return place_of((Handler *)self, (PyFrameObject *)frame, 0);
}

static PyObject *note_result_method(PyObject *self, PyObject *const *given, Py_ssize_t count) {
    Handler *h = (Handler *)self;
    if (count != 5 || !IS_A(given[0], h->flags_type) || !IS_A(given[1], h->place_type) ||
        !PyTuple_CheckExact(given[2]) || given[3] != Py_None)
        return PyObject_Vectorcall(h->note_result, given, count, NULL);
    Call call = {given[0], NULL, &PyTuple_GET_ITEM(given[2], 0), PyTuple_GET_SIZE(given[2]), NULL};
    note_result(h, &call, given[1], given[4]);
    return PyErr_Occurred() ? NULL : Py_NewRef(Py_None);
}

static PyObject *intercept_method(PyObject *self, PyObject *args) {
    Handler *h = (Handler *)self;
    PyObject *target, *flags, *function;
    int is_constructor = 0;
    if (!PyArg_ParseTuple(args, "OO!O|p", &target, h->flags_type, &flags, &function, &is_constructor))
        return NULL;
    return PyBool_FromLong(intercept(h, target, flags, function, is_constructor));
}

static PyObject *release_method(PyObject *self, PyObject *nothing) {
    release((Handler *)self);
    Py_RETURN_NONE;
}

static PyMethodDef methods[] = {
    {"dispatch", (PyCFunction)(void (*)(void))dispatch, METH_FASTCALL, NULL},
    {"intercept", intercept_method, METH_VARARGS, NULL},
    {"release", release_method, METH_NOARGS, NULL},
    /* For the patches that record what no mode sees. */
    {"locate", locate_method, METH_O, NULL},
    {"note_result", (PyCFunction)(void (*)(void))note_result_method, METH_FASTCALL, NULL},
    {NULL},
};

/* PyTorch asks for these by text, three times a call. A new string would miss Python's cache of lookups. */
static PyObject *attribute_by_text(PyObject *object, char *text) {
    PyObject *name = !strcmp(text, "__torch_function__") ? Py_NewRef(names.__torch_function__)
                     : !strcmp(text, "__self__")         ? Py_NewRef(names.__self__)
                                                         : PyUnicode_FromString(text);
    PyObject *value = name ? Py_TYPE(object)->tp_getattro(object, name) : NULL;
    Py_XDECREF(name);
    return value;
}

static int find_slot(PyObject *type, const char *name, Py_ssize_t *offset) {
    PyObject *slot = PyObject_GetAttrString(type, name);
    if (slot && Py_IS_TYPE(slot, &PyMemberDescr_Type))
        *offset = ((PyMemberDescrObject *)slot)->d_member->offset;
    else if (slot)
        PyErr_Format(PyExc_TypeError, "%s is no slot. Install tensortrace again.", name);
    Py_XDECREF(slot);
    return !PyErr_Occurred();
}

static int find_getter(PyObject *descriptor, PyGetSetDef **getter) {
    if (Py_IS_TYPE(descriptor, &PyGetSetDescr_Type))
        *getter = ((PyGetSetDescrObject *)descriptor)->d_getset;
    else
        PyErr_Format(PyExc_TypeError, "%R is not built in. Set TENSORTRACE_HANDLER=python.", descriptor);
    return !PyErr_Occurred();
}

static PyObject *new_handler(PyTypeObject *type, PyObject *args, PyObject *kwargs) {
    Handler *h = (Handler *)type->tp_alloc(type, 0);
    if (!h)
        return NULL;
    h->vectorcall = handle;
#define TAKE(field) \
    if (!kwargs || !(h->field = Py_XNewRef(PyDict_GetItemString(kwargs, #field)))) { \
        Py_DECREF(h); \
        return PyErr_Format(PyExc_TypeError, "Handler() needs %s. Install tensortrace again.", #field); \
    }
    GIVEN(TAKE)
    Py_TYPE(h->mode)->tp_getattr = attribute_by_text;
#define FIND(type, slot) find_slot(h->type, #slot, &offsets.slot) &&
#define FIND_GETTER(attribute) find_getter(h->attribute, &h->getters.attribute) &&
    if (!(SLOTS(FIND) ATTRIBUTES(FIND_GETTER) 1))
        Py_CLEAR(h);
    return (PyObject *)h;
}

/* The collector does not know this type: a mode lets go of its handler when it stops. */
static void free_handler(PyObject *self) {
#define RELEASE(field) Py_XDECREF(((Handler *)self)->field);
    GIVEN(RELEASE)
    Py_TYPE(self)->tp_free(self);
}

/* PyTorch checks that a mode's handler is bound to it. */
static PyMemberDef members[] = {{"__self__", T_OBJECT, offsetof(Handler, mode), READONLY, NULL}, {NULL}};

static PyTypeObject handler_type = {
    PyVarObject_HEAD_INIT(NULL, 0)
    .tp_name = "tensortrace.capture.handler.common_case.Handler",
    .tp_basicsize = sizeof(Handler),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_VECTORCALL,
    .tp_vectorcall_offset = offsetof(Handler, vectorcall),
    .tp_getattr = attribute_by_text,
    .tp_getattro = PyObject_GenericGetAttr,
    .tp_call = PyVectorcall_Call,
    .tp_new = new_handler,
    .tp_dealloc = free_handler,
    .tp_members = members,
    .tp_methods = methods,
};

static struct PyModuleDef definition = {PyModuleDef_HEAD_INIT, "common_case", NULL, -1};

PyMODINIT_FUNC PyInit_common_case(void) {
#define INTERN(word) \
    if (!(names.word = PyUnicode_InternFromString(#word))) \
        return NULL;
    NAMES(INTERN)
    PyObject *module = PyModule_Create(&definition);
    if (module && PyModule_AddType(module, &handler_type) < 0)
        Py_CLEAR(module);
    return module;
}
