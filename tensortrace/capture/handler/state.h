/* What a handler is given, and the small tools that all its parts use. */

/* Descriptors, whose getters are called with no search of the type. */
#define ATTRIBUTES(X) X(_base) X(device) X(dtype) X(is_cpu) X(is_leaf) X(requires_grad) X(shape) X(f_trace)

/* The keywords of Handler(). */
#define GIVEN(X) \
    X(mode) X(reference) X(note_result) X(note_failure) X(note_direct_failure) X(report) X(known_flags) \
    X(query) X(recorder) X(ids) X(records) X(pack_one) X(pack_datum) X(fold_if_due) \
    X(entries) X(watched_entries) X(idle_entries) X(entry_type) \
    X(locate) X(add_place) X(child_context) X(enter_module) \
    X(roots) X(first_thread) X(dispatchers) X(complete_operators) X(call_code) X(inner_call_code) \
    X(flags_type) X(node_type) X(place_type) X(recorder_type) ATTRIBUTES(X) \
    X(tensor_type) X(parameter_type) X(size_type) X(dtype_type) X(device_type) X(array_type) X(uint8) \
    X(on_cpu) X(by_device) X(described_arrays) X(described_kinds) X(sequence_tag) X(slice_tag) X(leaf) \
    X(is_tracing) X(next_node) X(has_mode) X(pop_mode) X(push_mode)

#define NAMES(X) \
    X(__self__) X(__torch_function__) X(_stacklevel) X(dim) X(dtype) X(f_trace) X(inplace) \
    X(is_floating_point) X(out) X(self) X(shape) X(training)

/* The slots of our own classes, which are read by their offsets. */
#define SLOTS(X) \
    X(flags_type, broadcasts) X(flags_type, changes_first) X(flags_type, indexes) X(flags_type, is_plain) \
    X(flags_type, is_watched) X(flags_type, may_do_nothing) X(flags_type, moves) X(flags_type, name) \
    X(flags_type, needs_preparing) X(flags_type, only_adopts) X(flags_type, takes_data) X(flags_type, writes) \
    X(flags_type, subtracts) X(node_type, has_one_caller) X(node_type, places) X(entry_type, version) \
    X(place_type, call) X(place_type, children) X(place_type, modules) X(place_type, number) \
    X(place_type, is_outside_jit) X(recorder_type, fold_at) X(recorder_type, needs_checks)

#define FIELD(field) PyObject *field;
static struct { NAMES(FIELD) } names;
#define OFFSET(type, slot) Py_ssize_t slot;
static struct { SLOTS(OFFSET) } offsets;

#define GETTER(attribute) PyGetSetDef *attribute;
typedef struct {
    PyObject_HEAD
    vectorcallfunc vectorcall;
    int is_released;
    struct { ATTRIBUTES(GETTER) } getters;
    GIVEN(FIELD)
} Handler;

/* A call of one of PyTorch's functions. It owns none of these. */
typedef struct {
    PyObject *flags, *function;
    PyObject *const *values; /* The positional ones, and then those of the keywords. */
    Py_ssize_t given;        /* How many are positional. */
    PyObject *keywords;      /* A tuple, or NULL. */
    int is_dispatched;       /* It is written in Python, and came through our dispatcher. */
} Call;

/* A record's positions, as in lineage/store/packing.py. */
enum { NAME, SITE, OUTPUTS, KEYWORDS, DETAILS, GRAPH, VALUES };
/* A longer sequence counts against the limit on memory, which Python sees to. */
enum { LONGEST_SEQUENCE = 4 };
enum { LONGEST_TEXT = 40, DEEPEST_STACK = 400 };

#define GET(object, attribute) PyObject_GetAttr((PyObject *)(object), names.attribute)
#define READ(object, name) h->getters.name->get((PyObject *)(object), h->getters.name->closure)
#define IS_A(object, type) ((PyObject *)Py_TYPE(object) == (type))
#define CALL(function, ...) PyObject_CallFunctionObjArgs(function, __VA_ARGS__, NULL)
#define SLOT(object, slot) (*(PyObject **)((char *)(object) + offsets.slot))
#define HAS(object, slot) (SLOT(object, slot) == Py_True)

/* Takes the reference. An error counts as false, and stays set. */
static int is_true(PyObject *value) {
    Py_XDECREF(value);
    return value == Py_True;
}

static int is_plain_type(Handler *h, PyObject *type) {
    return type == h->tensor_type || type == h->parameter_type;
}

/* table.get(key). It takes the reference to the key, which may be NULL. */
static PyObject *look_up(PyObject *table, PyObject *key) {
    PyObject *found = key ? Py_XNewRef(PyDict_GetItemWithError(table, key)) : NULL;
    Py_XDECREF(key);
    return found;
}

static int refers_to(PyObject *reference, PyObject *object) {
    return ((PyWeakReference *)reference)->wr_object == object;
}

static Py_ssize_t count_of(const Call *call) {
    return call->given + (call->keywords ? PyTuple_GET_SIZE(call->keywords) : 0);
}

static PyObject *keyword_at(const Call *call, Py_ssize_t position) {
    return PyTuple_GET_ITEM(call->keywords, position - call->given);
}

/* Borrowed. None if it is not given. */
static PyObject *keyword_of(const Call *call, PyObject *name) {
    for (Py_ssize_t n = call->given; n < count_of(call); n++) {
        PyObject *keyword = keyword_at(call, n);
        if (keyword == name || (!PyUnicode_CHECK_INTERNED(keyword) && !PyUnicode_Compare(keyword, name)))
            return call->values[n];
    }
    return Py_None;
}

/* The positional values as a tuple, and the others as a dict, which is NULL if there are none. */
static int unpack(const Call *call, PyObject **args, PyObject **kwargs) {
    Py_ssize_t count = count_of(call);
    *args = PyTuple_New(call->given);
    *kwargs = *args && count > call->given ? PyDict_New() : NULL;
    int is_made = *args && (*kwargs || count == call->given);
    for (Py_ssize_t n = 0; is_made && n < count; n++) {
        if (n < call->given)
            PyTuple_SET_ITEM(*args, n, Py_NewRef(call->values[n]));
        else
            is_made = PyDict_SetItem(*kwargs, keyword_at(call, n), call->values[n]) == 0;
    }
    if (!is_made) {
        Py_CLEAR(*args);
        Py_CLEAR(*kwargs);
    }
    return is_made;
}

/* Calls note(first, second, args, kwargs, last), and drops its result. */
static void tell_python(PyObject *note, PyObject *first, PyObject *second, const Call *call, PyObject *last) {
    PyObject *args, *kwargs;
    if (unpack(call, &args, &kwargs)) {
        Py_XDECREF(CALL(note, first, second, args, kwargs ? kwargs : Py_None, last));
        Py_DECREF(args);
        Py_XDECREF(kwargs);
    }
}

/* Records and entries are in no cycle, so the collector need not visit them. */
static PyObject *untracked(PyObject *object) {
    if (object)
        PyObject_GC_UnTrack(object);
    return object;
}
