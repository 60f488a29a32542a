/* Runs a call that PyTorch has handed to the mode, as RecordingMode.__torch_function__ does. */

static PyObject *take_error(void) {
    PyObject *type, *error, *traceback;
    PyErr_Fetch(&type, &error, &traceback);
    PyErr_NormalizeException(&type, &error, &traceback);
    PyException_SetTraceback(error, traceback ? traceback : Py_None);
    Py_XDECREF(traceback);
    Py_DECREF(type);
    return error;
}

/* Gives notice of an error in our own work. False if the program is to get it, as with an interrupt. */
static int is_contained(Handler *h) {
    if (PyErr_Occurred() && PyErr_ExceptionMatches(PyExc_Exception)) {
        PyObject *error = take_error();
        Py_XDECREF(CALL(h->report, error));
        Py_DECREF(error);
    }
    return !PyErr_Occurred();
}

static PyObject *failed(PyObject *note, const Call *call) {
    PyObject *error = take_error(), *frame = (PyObject *)PyEval_GetFrame();
    if (frame)
        tell_python(note, error, call->function, call, frame);
    if (PyErr_Occurred())
        Py_DECREF(error);
    else
        PyErr_Restore(Py_NewRef(Py_TYPE(error)), error, PyException_GetTraceback(error));
    return NULL;
}

static int has_nothing_to_record(Handler *h, const Call *call, PyObject *result) {
    PyObject *flags = call->flags;
    if (flags == h->query || result == Py_NotImplemented)
        return 1;
    if (HAS(flags, only_adopts) && result != Py_None) {
        PyObject *version = version_of(h, result);
        Py_XDECREF(version);
        return version != NULL;
    }
    if (is_first(result, call)) {
        PyObject *inplace = keyword_of(call, names.inplace);
        return (inplace == Py_None || inplace == Py_False) && HAS(flags, may_do_nothing);
    }
    int is_whole = PyBool_Check(result) || PyLong_CheckExact(result);
    return (is_whole || (result == Py_None && !HAS(flags, is_watched))) && !HAS(flags, changes_first);
}

/* Reading a size would add to TorchScript's graph. A place is a whole stack, so it is enough to ask once. */
static int is_outside_jit(Handler *h, PyObject *place) {
    if (!HAS(place, is_outside_jit) && !is_true(PyObject_CallNoArgs(h->is_tracing)) && !PyErr_Occurred())
        Py_SETREF(SLOT(place, is_outside_jit), Py_NewRef(Py_True));
    return HAS(place, is_outside_jit);
}

/* Records a call that has returned, and hands on its result. The place is NULL if it is yet to be found. */
static PyObject *returned(Handler *h, const Call *call, PyObject *place, PyObject *result) {
    if (!has_nothing_to_record(h, call, result) && !PyErr_Occurred()) {
        PyFrameObject *frame = place ? NULL : PyEval_GetFrame();
        place = frame ? place_of(h, frame, call->is_dispatched) : Py_XNewRef(place);
        if (place && is_outside_jit(h, place))
            note_result(h, call, place, result);
        Py_XDECREF(place);
    }
    if (!is_contained(h))
        Py_CLEAR(result);
    return result;
}

/* We have no frame, so a built-in's warnings already point at the caller. An idle dropout gives none. */
static int needs_stand_in(Handler *h, const Call *call) {
    return call->flags != h->query && (call->is_dispatched || PyFunction_Check(call->function)) &&
           !(HAS(call->flags, may_do_nothing) && keyword_of(call, names.training) == Py_False);
}

static PyObject *call_and_record(Handler *h, const Call *call, PyFrameObject *frame, PyObject *args,
                                 PyObject *kwargs) {
    PyObject *place = NULL;
    if (needs_stand_in(h, call) && !(place = place_of(h, frame, call->is_dispatched)) && !is_contained(h))
        return NULL;
    PyObject *result = place ? CALL(SLOT(place, call), call->function, args, kwargs ? kwargs : Py_None)
                             : PyObject_Call(call->function, args, kwargs);
    result = result ? returned(h, call, place, result) : failed(h->note_failure, call);
    Py_XDECREF(place);
    return result;
}

static int needs_preparing(Handler *h, const Call *call) {
    return HAS(call->flags, needs_preparing) || is_unseen(h, keyword_of(call, names.out)) ||
           (keyword_of(call, names._stacklevel) != Py_None && keyword_of(call, names.dim) == Py_None);
}

static int are_plain_types(Handler *h, PyObject *types) {
    for (Py_ssize_t n = 0; n < PyTuple_GET_SIZE(types); n++)
        if (!is_plain_type(h, PyTuple_GET_ITEM(types, n)))
            return 0;
    return 1;
}

/* Fills in the call's values, which the tuple that it returns holds. The caller owns the keywords too. */
static PyObject *values_of(Call *call, PyObject *args, PyObject *kwargs) {
    Py_ssize_t given = PyTuple_GET_SIZE(args), named = kwargs ? PyDict_GET_SIZE(kwargs) : 0, position = 0;
    PyObject *values = named ? PyTuple_New(given + named) : Py_NewRef(args), *keyword, *value;
    call->keywords = values && named ? untracked(PyTuple_New(named)) : NULL;
    for (Py_ssize_t n = 0; values && named && n < given + named; n++) {
        if (n < given) {
            PyTuple_SET_ITEM(values, n, Py_NewRef(PyTuple_GET_ITEM(args, n)));
        } else if (call->keywords && PyDict_Next(kwargs, &position, &keyword, &value) &&
                   PyUnicode_Check(keyword)) {
            PyTuple_SET_ITEM(values, n, Py_NewRef(value));
            PyTuple_SET_ITEM(call->keywords, n - given, Py_NewRef(keyword));
        } else {
            Py_CLEAR(values);
        }
    }
    call->values = values ? &PyTuple_GET_ITEM(values, 0) : NULL;
    call->given = given;
    return values;
}

/* Its arguments are those of __torch_function__: function, types, args and perhaps kwargs. */
static PyObject *handle(PyObject *self, PyObject *const *given, size_t flagged_count, PyObject *keywords) {
    Handler *h = (Handler *)self;
    Py_ssize_t count = PyVectorcall_NARGS(flagged_count);
    PyObject *kwargs = count == 4 && given[3] != Py_None ? given[3] : NULL, *result = NULL;
    Call call = {0};
    if (!keywords && (count == 3 || count == 4) && PyTuple_CheckExact(given[1]) &&
        PyTuple_CheckExact(given[2]) && (!kwargs || PyDict_CheckExact(kwargs)))
        call.flags = look_up(h->known_flags, Py_NewRef(call.function = given[0]));
    if (!call.flags && PyErr_Occurred()) {
        if (!PyErr_ExceptionMatches(PyExc_TypeError))
            return NULL;
        PyErr_Clear(); /* The function cannot be hashed. */
    }
    Py_INCREF(self); /* The call may stop the trace. */
    PyObject *values = call.flags ? values_of(&call, given[2], kwargs) : NULL;
    int is_query = values && call.flags == h->query;
    int is_ordinary = values && !is_query && are_plain_types(h, given[1]) && !needs_preparing(h, &call);
    PyFrameObject *frame = is_ordinary ? PyEval_GetFrame() : NULL;
    PyObject *code = frame ? (PyObject *)PyFrame_GetCode(frame) : NULL;
    PyObject **dispatchers = &PyTuple_GET_ITEM(h->dispatchers, 0); /* Ours, and then the two slow ones. */
    call.is_dispatched = code == dispatchers[0];
    if (is_query || (code && code != dispatchers[1] && code != dispatchers[2]))
        result = call_and_record(h, &call, frame, given[2], kwargs);
    else if (is_contained(h))
        result = PyObject_Vectorcall(h->reference, given, flagged_count, keywords);
    Py_XDECREF(code);
    Py_XDECREF(values);
    Py_XDECREF(call.keywords);
    Py_XDECREF(call.flags);
    Py_DECREF(self);
    return result;
}
