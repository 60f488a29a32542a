/* Takes a call of a built-in before PyTorch would hand it to the mode, which costs more than recording it.
 *
 * The pointer through which CPython calls the object is replaced, so the object itself stays what it was.
 * If our mode is next and no argument can have a __torch_function__, the call runs with the mode off, just as
 * the handler would run it. Any other call goes on unchanged, and so reaches the mode in the usual way.
 */

typedef struct {
    PyObject *target;   /* A function, method, class or attribute. It stays in the table for good. */
    PyObject *flags;    /* NULL while the target is not intercepted. */
    PyObject *function; /* What PyTorch would hand to the mode. For a constructor, what notes it in Python. */
    vectorcallfunc call; /* What stood in the place of ours. */
    PyGetSetDef *attribute, our_attribute;
} Interception;

enum { TABLE_SIZE = 4096, MOST_INTERCEPTED = 3072, DEEPEST_ARGUMENT = 2 };

static Interception table[TABLE_SIZE];
static Interception *intercepted[MOST_INTERCEPTED], *subscript;
static int intercepted_count;
static binaryfunc original_subscript;
static Handler *intercepting;

static Interception *interception_of(PyObject *target) {
    size_t position = ((size_t)target >> 4) * 2654435761u >> 8;
    while (table[position %= TABLE_SIZE].target && table[position].target != target)
        position++;
    return &table[position];
}

/* ---- Calls ---- */

/* Whether ours is the mode that PyTorch would call next. If so, it is off until put_mode_back. */
static int take_mode_off(Handler *h) {
    PyObject *mode = is_true(PyObject_CallNoArgs(h->has_mode)) ? PyObject_CallNoArgs(h->pop_mode) : NULL;
    if (mode && mode != h->mode)
        Py_XDECREF(PyObject_CallOneArg(h->push_mode, mode));
    Py_XDECREF(mode);
    return mode == h->mode;
}

static void put_mode_back(Handler *h) {
    PyObject *type, *error, *traceback;
    PyErr_Fetch(&type, &error, &traceback);
    Py_XDECREF(PyObject_CallOneArg(h->push_mode, h->mode));
    PyErr_Restore(type, error, traceback);
}

static int are_plain(Handler *h, PyObject *const *values, Py_ssize_t count, int depth) {
    for (Py_ssize_t n = 0; n < count; n++) {
        PyObject *value = values[n];
        if (is_plain_type(h, (PyObject *)Py_TYPE(value)))
            continue;
        if (PyType_HasFeature(Py_TYPE(value), Py_TPFLAGS_HEAPTYPE))
            return 0;
        if (PyTuple_Check(value) || PyList_Check(value)) {
            PyObject **items = PySequence_Fast_ITEMS(value);
            if (depth == DEEPEST_ARGUMENT || !are_plain(h, items, Py_SIZE(value), depth + 1))
                return 0;
        } else if (PySlice_Check(value)) {
            PySliceObject *slice = (PySliceObject *)value;
            PyObject *bounds[] = {slice->start, slice->stop, slice->step};
            if (depth == DEEPEST_ARGUMENT || !are_plain(h, bounds, 3, depth + 1))
                return 0;
        }
    }
    return 1;
}

typedef PyObject *(*Original)(const Interception *, const Call *);

static inline PyObject *run_directly(const Interception *i, Original original, PyObject *const *values,
                                     Py_ssize_t given, PyObject *keywords) {
    Handler *h = intercepting;
    Call call = {i->flags, i->function, values, given, keywords};
    if (!h || !call.flags || PyErr_Occurred() || (keywords && needs_preparing(h, &call)))
        return original(i, &call);
    if (!take_mode_off(h))
        return PyErr_Occurred() ? NULL : original(i, &call);
    if (call.flags != h->query && !are_plain(h, values, count_of(&call), 0)) {
        put_mode_back(h);
        return original(i, &call);
    }
    /* The trace may stop meanwhile. */
    Py_INCREF(h), Py_INCREF(call.flags), Py_INCREF(call.function);
    PyObject *result = original(i, &call);
    result = result ? returned(h, &call, NULL, result) : failed(h->note_direct_failure, &call);
    put_mode_back(h);
    Py_DECREF(call.function), Py_DECREF(call.flags), Py_DECREF(h);
    return result;
}

static PyObject *call_original(const Interception *i, const Call *call) {
    if (i->call)
        return i->call(i->target, call->values, call->given, call->keywords);
    PyObject *args, *kwargs, *result = NULL;
    if (unpack(call, &args, &kwargs)) {
        result = Py_TYPE(i->target)->tp_call(i->target, args, kwargs);
        Py_DECREF(args);
        Py_XDECREF(kwargs);
    }
    return result;
}

static PyObject *call_directly(PyObject *target, PyObject *const *values, size_t count, PyObject *keywords) {
    return run_directly(interception_of(target), call_original, values, PyVectorcall_NARGS(count), keywords);
}

static PyObject *get_original(const Interception *i, const Call *call) {
    return i->attribute->get(call->values[0], i->attribute->closure);
}

static PyObject *get_directly(PyObject *tensor, void *interception) {
    return run_directly(interception, get_original, &tensor, 1, NULL);
}

static int set_as_before(PyObject *tensor, PyObject *value, void *interception) {
    PyGetSetDef *attribute = ((Interception *)interception)->attribute;
    return attribute->set(tensor, value, attribute->closure);
}

static PyObject *index_original(const Interception *i, const Call *call) {
    return original_subscript(call->values[0], call->values[1]);
}

static PyObject *index_directly(PyObject *tensor, PyObject *index) {
    return run_directly(subscript, index_original, (PyObject *[]){tensor, index}, 2, NULL);
}

/* The usual case of dispatcher.handle_torch_function, which calls it with its own four arguments.
 * It gives the handler itself for any other case. */
static PyObject *dispatch(PyObject *self, PyObject *const *given, Py_ssize_t count) {
    Handler *h = (Handler *)self;
    if (count != 4 || h->is_released || !PyTuple_CheckExact(given[1]) || !are_plain(h, &given[1], 1, 0))
        return Py_NewRef(self);
    PyFrameObject *frame = PyEval_GetFrame(), *operator = frame ? PyFrame_GetBack(frame) : NULL;
    PyObject *globals = operator ? PyFrame_GetGlobals(operator) : NULL;
    PyObject *expected = globals ? look_up(h->complete_operators, PyLong_FromVoidPtr(given[0])) : NULL;
    int is_complete = expected && expected == globals;
    Py_XDECREF(expected), Py_XDECREF(globals), Py_XDECREF(operator);
    if (!is_complete || !take_mode_off(h))
        return PyErr_Occurred() ? NULL : Py_NewRef(self);
    PyObject *no_types = PyTuple_New(0);
    PyObject *result = handle(self, (PyObject *[]){given[0], no_types, given[2], given[3]}, 4, NULL);
    put_mode_back(h);
    Py_DECREF(no_types);
    return result;
}

/* A constructor, which no mode sees: Recorder.observe_creation. We record it where ours is the only mode. */
static PyObject *construct(PyObject *target, PyObject *const *values, size_t count, PyObject *keywords) {
    const Interception *i = interception_of(target);
    Call call = {NULL, NULL, values, PyVectorcall_NARGS(count), keywords};
    PyObject *result = call_original(i, &call), *frame = result ? (PyObject *)PyEval_GetFrame() : NULL;
    Handler *h = intercepting;
    if (!frame || !h || !i->flags)
        return result;
    call = (Call){Py_NewRef(i->flags), Py_NewRef(i->function), values, call.given, NULL};
    Py_INCREF(h);
    int is_noted = 0;
    if (IS_A(result, h->tensor_type) && take_mode_off(h)) {
        if ((is_noted = !is_true(PyObject_CallNoArgs(h->has_mode))))
            result = returned(h, &call, NULL, result);
        put_mode_back(h);
    }
    if (!is_noted && !PyErr_Occurred())
        tell_python(call.function, frame, call.flags, &call, result);
    if (result && !is_contained(h))
        Py_CLEAR(result);
    Py_DECREF(call.function), Py_DECREF(call.flags), Py_DECREF(h);
    return result;
}

/* ---- The pointers ---- */

static vectorcallfunc *call_pointer(PyObject *target) {
    if (!PyType_HasFeature(Py_TYPE(target), Py_TPFLAGS_HAVE_VECTORCALL))
        return NULL;
    return (vectorcallfunc *)((char *)target + Py_TYPE(target)->tp_vectorcall_offset);
}

/* A class whose __getitem__ the program has replaced has another pointer, and keeps it. */
static void swap_subscripts(Handler *h, binaryfunc from, binaryfunc to) {
    PyObject *types[] = {h->tensor_type, h->parameter_type};
    for (int n = 0; n < 2; n++) {
        PyMappingMethods *mapping = ((PyTypeObject *)types[n])->tp_as_mapping;
        if (mapping->mp_subscript == from)
            mapping->mp_subscript = to;
    }
}

static int swap_in(Handler *h, Interception *i, int is_constructor) {
    vectorcallfunc *pointer = call_pointer(i->target);
    if (Py_IS_TYPE(i->target, &PyGetSetDescr_Type)) {
        PyGetSetDescrObject *descriptor = (PyGetSetDescrObject *)i->target;
        i->our_attribute = *(i->attribute = descriptor->d_getset);
        i->our_attribute.get = i->attribute->get ? get_directly : NULL;
        i->our_attribute.set = i->attribute->set ? set_as_before : NULL;
        i->our_attribute.closure = i;
        descriptor->d_getset = &i->our_attribute;
    } else if (Py_IS_TYPE(i->target, &PyWrapperDescr_Type)) {
        original_subscript = PyDescr_TYPE(i->target)->tp_as_mapping->mp_subscript;
        subscript = i;
        swap_subscripts(h, original_subscript, index_directly);
    } else if (pointer) {
        i->call = *pointer;
        *pointer = is_constructor ? construct : call_directly;
    } else {
        return 0;
    }
    return 1;
}

static void swap_out(Handler *h, Interception *i) {
    if (i->attribute)
        ((PyGetSetDescrObject *)i->target)->d_getset = i->attribute;
    else if (i == subscript)
        swap_subscripts(h, index_directly, original_subscript);
    else
        *call_pointer(i->target) = i->call;
}

/* Puts every pointer back. A handler that has done so intercepts nothing again. */
static void release(Handler *h) {
    h->is_released = 1;
    if (intercepting != h)
        return;
    intercepting = NULL;
    for (int n = 0; n < intercepted_count; n++) {
        if (intercepted[n]->flags)
            swap_out(h, intercepted[n]);
    }
    for (int n = 0; n < intercepted_count; n++) {
        Py_CLEAR(intercepted[n]->flags);
        Py_CLEAR(intercepted[n]->function);
    }
    Py_DECREF(h);
}

/* Whether calls of the target come to this handler from now on. */
static int intercept(Handler *h, PyObject *target, PyObject *flags, PyObject *function, int is_constructor) {
    Interception *i = interception_of(target);
    int is_full = !i->target && intercepted_count == MOST_INTERCEPTED;
    if (is_full || h->is_released || (intercepting && intercepting != h))
        return 0;
    if (!intercepting)
        intercepting = (Handler *)Py_NewRef(h);
    if (!i->target) {
        i->target = Py_NewRef(target);
        intercepted[intercepted_count++] = i;
    }
    if (!i->flags && swap_in(h, i, is_constructor)) {
        i->flags = Py_NewRef(flags);
        i->function = Py_NewRef(function);
    }
    return i->flags != NULL;
}
