/* Finds the place of a frame, as CallTree.locate does. */

static PyObject *place_in(Handler *h, PyObject *context, PyFrameObject *frame) {
    PyObject *instruction = PyLong_FromLong(PyFrame_GetLasti(frame));
    PyObject *place = look_up(SLOT(context, places), Py_XNewRef(instruction));
    if (!place && !PyErr_Occurred())
        place = CALL(h->add_place, context, instruction);
    Py_XDECREF(instruction);
    return place;
}

static PyObject *module_place(Handler *h, PyObject *caller, PyFrameObject *call) {
#if PY_VERSION_HEX >= 0x030C0000
    PyObject *module = PyFrame_GetVar(call, names.self);
#else
    PyObject *locals = PyFrame_GetLocals(call);
    PyObject *module = locals ? look_up(locals, Py_NewRef(names.self)) : NULL;
    Py_XDECREF(locals);
#endif
    PyObject *known = module ? look_up(SLOT(caller, modules), PyLong_FromVoidPtr(module)) : NULL;
    PyObject *place = NULL;
    if (known && refers_to(PyTuple_GET_ITEM(known, 0), module))
        place = Py_NewRef(PyTuple_GET_ITEM(known, 1));
    Py_XDECREF(known);
    Py_XDECREF(module);
    return place || PyErr_Occurred() ? place : CALL(h->enter_module, call, caller);
}

static PyObject *known_place(Handler *h, PyFrameObject *frame, int depth) {
    PyObject *mark = READ(frame, f_trace), *place = NULL, *caller = NULL, *context = NULL;
    if (!mark || IS_A(mark, h->node_type) || depth > DEEPEST_STACK) {
        place = mark && depth <= DEEPEST_STACK ? place_in(h, mark, frame) : NULL;
        Py_XDECREF(mark);
        return place;
    }
    PyObject *code = (PyObject *)PyFrame_GetCode(frame);
    PyFrameObject *outer = PyFrame_GetBack(frame);
    if (!outer) {
        if (!PyErr_Occurred() && PyThread_get_thread_ident() == PyLong_AsUnsignedLong(h->first_thread))
            context = look_up(h->roots, PyLong_FromVoidPtr(code));
    } else if ((caller = known_place(h, outer, depth + 1))) {
        if (code == h->call_code)
            place = module_place(h, caller, frame);
        else if (code == h->inner_call_code && depth)
            place = Py_NewRef(caller);
        else if (!(context = look_up(SLOT(caller, children), PyLong_FromVoidPtr(code))) && !PyErr_Occurred())
            context = CALL(h->child_context, frame, caller);
    }
    if (context && (place = place_in(h, context, frame)) && mark == Py_None &&
        !PyThreadState_Get()->c_traceobj && HAS(context, has_one_caller) &&
        PyObject_SetAttr((PyObject *)frame, names.f_trace, context) < 0)
        Py_CLEAR(place);
    Py_XDECREF(context);
    Py_XDECREF(caller);
    Py_XDECREF(outer);
    Py_DECREF(code);
    Py_DECREF(mark);
    return place;
}

/* An operator that is written in Python comes through the dispatcher, and is placed where it was called. */
static PyObject *place_of(Handler *h, PyFrameObject *frame, int is_dispatched) {
    PyFrameObject *operator = is_dispatched ? PyFrame_GetBack(frame) : NULL;
    PyFrameObject *caller = operator ? PyFrame_GetBack(operator) : NULL;
    PyObject *place = is_dispatched && !caller ? NULL : known_place(h, caller ? caller : frame, 0);
    Py_XDECREF(caller);
    Py_XDECREF(operator);
    return place || PyErr_Occurred() ? place : CALL(h->locate, frame);
}
