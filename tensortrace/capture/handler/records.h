/* Writes the record of a call that has returned, as RecordingMode.note_result does. */

/* ---- Arguments: Recorder.pack_one and pack_datum ---- */

static PyObject *version_of(Handler *h, PyObject *value) {
    PyObject *entry = look_up(h->entries, PyLong_FromVoidPtr(value));
    PyObject *version = entry && refers_to(entry, value) ? Py_NewRef(SLOT(entry, version)) : NULL;
    Py_XDECREF(entry);
    return version;
}

static PyObject *described(Handler *h, PyObject *array) {
    PyObject *by_shape = look_up(h->described_arrays, GET(array, dtype));
    PyObject *description = by_shape ? look_up(by_shape, GET(array, shape)) : NULL;
    Py_XDECREF(by_shape);
    return description;
}

static PyObject *pack_slice(Handler *h, PySliceObject *slice) {
#define BOUND(value) (PyLong_CheckExact(value) ? value : Py_None)
    PyObject *tag = h->slice_tag;
    return untracked(PyTuple_Pack(4, tag, BOUND(slice->start), BOUND(slice->stop), BOUND(slice->step)));
}

enum Use { SIZES, DATA, SUBSCRIPT };

static PyObject *pack(Handler *h, PyObject *value, PyObject *place, enum Use use);

static PyObject *pack_sequence(Handler *h, PyObject *given, PyObject *place, enum Use use) {
    /* A copy, since Python may run in between and change a list. */
    PyObject *items = PyList_CheckExact(given) ? PyList_AsTuple(given) : Py_NewRef(given);
    PyObject *packed = items ? PyTuple_New(1 + PyTuple_GET_SIZE(items)) : NULL;
    for (Py_ssize_t n = 0; packed && n < PyTuple_GET_SIZE(packed); n++) {
        PyObject *item = n ? PyTuple_GET_ITEM(items, n - 1) : NULL;
        if (item && use == SIZES && (PyTuple_Check(item) || PyList_Check(item)))
            item = CALL(h->pack_one, item, place); /* A list can hold itself. */
        else
            item = item ? pack(h, item, place, use) : Py_NewRef(h->sequence_tag);
        if (item)
            PyTuple_SET_ITEM(packed, n, item);
        else
            Py_CLEAR(packed);
    }
    Py_XDECREF(items);
    return untracked(packed);
}

static PyObject *pack(Handler *h, PyObject *value, PyObject *place, enum Use use) {
    if (PyLong_CheckExact(value) || value == Py_None || PyFloat_CheckExact(value) || PyBool_Check(value) ||
        IS_A(value, h->dtype_type) || IS_A(value, h->device_type) ||
        (PyUnicode_CheckExact(value) && PyUnicode_GET_LENGTH(value) <= LONGEST_TEXT))
        return Py_NewRef(value);
    if (PySlice_Check(value))
        return pack_slice(h, (PySliceObject *)value);
    if (use == SUBSCRIPT && PyTuple_CheckExact(value))
        return pack_sequence(h, value, place, DATA);
    int is_sequence = PyTuple_CheckExact(value) || PyList_CheckExact(value) || IS_A(value, h->size_type);
    if (use == SIZES && is_sequence && Py_SIZE(value) <= LONGEST_SEQUENCE)
        return pack_sequence(h, value, place, SIZES);
    PyObject *known = IS_A(value, h->array_type) ? described(h, value) : version_of(h, value);
    if (!known && !PyErr_Occurred())
        known = look_up(h->described_kinds, PyLong_FromVoidPtr(Py_TYPE(value)));
    if (known || PyErr_Occurred())
        return known;
    return use == SIZES ? CALL(h->pack_one, value, place) : CALL(h->pack_datum, value, place, Py_False);
}

/* A record with its keywords and values. The other positions are still empty. */
static PyObject *record_of(Handler *h, const Call *call, PyObject *place) {
    enum Use use = !HAS(call->flags, takes_data) ? SIZES : HAS(call->flags, indexes) ? SUBSCRIPT : DATA;
    Py_ssize_t count = count_of(call);
    PyObject *record = untracked(PyTuple_New(VALUES + count));
    if (record)
        PyTuple_SET_ITEM(record, KEYWORDS, call->keywords ? Py_NewRef(call->keywords) : PyTuple_New(0));
    for (Py_ssize_t n = 0; record && n < count; n++) {
        PyObject *value = pack(h, call->values[n], place, use);
        if (value)
            PyTuple_SET_ITEM(record, VALUES + n, value);
        else
            Py_CLEAR(record);
    }
    return record;
}

/* ---- Results: metadata.outputs_of, metadata.place_in_graph and Recorder.write ---- */

/* NULL for one that a silent check may want to see, and for metadata that is new or symbolic. */
static PyObject *outputs_of(Handler *h, PyObject *flags, PyObject *result) {
    PyObject *table = NULL, *dtype = NULL, *outputs = NULL;
    if (is_true(READ(result, is_cpu)))
        table = Py_NewRef(h->on_cpu);
    else if (!PyErr_Occurred())
        table = look_up(h->by_device, READ(result, device));
    if (table && (dtype = READ(result, dtype)) && !(dtype == h->uint8 && HAS(flags, subtracts)) &&
        (table == h->on_cpu || !HAS(flags, moves) || is_true(GET(dtype, is_floating_point)))) {
        PyObject *by_shape = look_up(table, Py_NewRef(dtype));
        outputs = by_shape ? look_up(by_shape, READ(result, shape)) : NULL;
        Py_XDECREF(by_shape);
    }
    if (!outputs && (PyErr_ExceptionMatches(PyExc_RuntimeError) || PyErr_ExceptionMatches(PyExc_TypeError)))
        PyErr_Clear();
    Py_XDECREF(dtype);
    Py_XDECREF(table);
    return outputs;
}

/* Whether both operands differ from the result, and from each other in rank. */
static int may_be_outer_product(PyObject *record, PyObject *meta) {
    Py_ssize_t ranks[2];
    if (PyTuple_GET_SIZE(record) < VALUES + 2)
        return 0;
    for (int n = 0; n < 2; n++) {
        PyObject *operand = PyTuple_GET_ITEM(record, VALUES + n);
        if (!PyTuple_CheckExact(operand) || !PyLong_CheckExact(PyTuple_GET_ITEM(operand, 0)) ||
            PyTuple_GET_ITEM(operand, 2) == meta)
            return 0;
        PyObject *shape = PyTuple_GET_ITEM(PyTuple_GET_ITEM(operand, 2), 2);
        ranks[n] = shape == Py_None ? 0 : PyTuple_GET_SIZE(shape);
    }
    return ranks[0] && ranks[1] && ranks[0] != ranks[1];
}

/* For a tuple of a few plain tensors, as split and topk give. */
static PyObject *outputs_of_several(Handler *h, PyObject *flags, PyObject *results) {
    PyObject *outputs = untracked(PyTuple_New(PyTuple_GET_SIZE(results)));
    for (Py_ssize_t n = 0; outputs && n < PyTuple_GET_SIZE(results); n++) {
        PyObject *result = PyTuple_GET_ITEM(results, n);
        PyObject *one = IS_A(result, h->tensor_type) ? outputs_of(h, flags, result) : NULL;
        if (one)
            PyTuple_SET_ITEM(outputs, n, Py_NewRef(PyTuple_GET_ITEM(one, 0)));
        else
            Py_CLEAR(outputs);
        Py_XDECREF(one);
    }
    return outputs;
}

static PyObject *place_in_graph(Handler *h, PyObject *const *results, Py_ssize_t count) {
    while (count && !is_true(READ(*results, requires_grad)) && !PyErr_Occurred())
        results++, count--;
    PyObject *base = !count || PyErr_Occurred() ? NULL : READ(*results, _base);
    if (!base)
        return count ? NULL : Py_NewRef(Py_None);
    int is_leaf = base == Py_None ? is_true(READ(*results, is_leaf)) : !is_true(READ(base, requires_grad));
    Py_DECREF(base);
    return PyErr_Occurred() ? NULL : is_leaf ? Py_NewRef(h->leaf) : PyObject_CallNoArgs(h->next_node);
}

/* Entry(tensor), without the call of an __init__ that does nothing. */
static PyObject *new_entry(Handler *h, PyObject *tensor) {
    PyTypeObject *type = (PyTypeObject *)h->entry_type;
    PyObject *args = PyTuple_Pack(1, tensor), *entry = args ? type->tp_new(type, args, NULL) : NULL;
    Py_XDECREF(args);
    return untracked(entry);
}

static int put(Handler *h, PyObject *tensor, PyObject *id, Py_ssize_t position, PyObject *meta) {
    PyObject *entry = NULL, *number = NULL, *key = NULL;
    int is_put = (entry = new_entry(h, tensor)) &&
                 (number = PyLong_FromSsize_t(position)) && (key = PyLong_FromVoidPtr(tensor)) &&
                 (SLOT(entry, version) = untracked(PyTuple_Pack(3, id, number, meta))) &&
                 PyDict_SetItem(h->entries, key, entry) == 0;
    Py_XDECREF(key);
    Py_XDECREF(number);
    Py_XDECREF(entry);
    return is_put;
}

static int store(Handler *h, PyObject *record, PyObject *const *results) {
    PyObject *outputs = PyTuple_GET_ITEM(record, OUTPUTS), *id = PyIter_Next(h->ids);
    int is_stored = id != NULL;
    for (Py_ssize_t n = 0; is_stored && n < PyTuple_GET_SIZE(outputs); n++)
        is_stored = put(h, results[n], id, n, PyTuple_GET_ITEM(outputs, n));
    is_stored = is_stored && PyDict_SetItem(h->records, id, record) == 0;
    if (is_stored && PyLong_AsLongLong(id) >= PyLong_AsLongLong(SLOT(h->recorder, fold_at)))
        Py_XDECREF(CALL(h->fold_if_due, id));
    Py_XDECREF(id);
    return is_stored;
}

static int is_first(PyObject *value, const Call *call) {
    return call->given && value == call->values[0];
}

static int is_view(Handler *h, PyObject *tensor) {
    PyObject *base = READ(tensor, _base);
    Py_XDECREF(base);
    return base != Py_None;
}

static int is_unseen(Handler *h, PyObject *tensor) {
    PyObject *key = tensor == Py_None ? NULL : PyLong_FromVoidPtr(tensor);
    PyObject *tables[] = {h->entries, h->watched_entries, h->idle_entries};
    int is_new = key != NULL;
    for (int n = 0; n < 3 && is_new; n++) {
        PyObject *entry = PyDict_GetItemWithError(tables[n], key);
        is_new = !entry || !refers_to(entry, tensor);
    }
    Py_XDECREF(key);
    return is_new;
}

/* Whether it has recorded the call: a few ordinary tensors that came out of an ordinary operator. */
static int write_record(Handler *h, const Call *call, PyObject *place, PyObject *result) {
    PyObject *flags = call->flags, *outputs = NULL, *const *results = &result;
    if (is_plain_type(h, (PyObject *)Py_TYPE(result))) {
        if (!(HAS(flags, only_adopts) ? is_unseen(h, result) : HAS(flags, is_plain)) ||
            (HAS(flags, writes) && is_view(h, result)) ||
            (is_first(result, call) && HAS(flags, may_do_nothing)))
            return 0;
        outputs = outputs_of(h, flags, result);
    } else if (PyTuple_Check(result) && Py_SIZE(result) > 1 && Py_SIZE(result) <= LONGEST_SEQUENCE &&
               HAS(flags, is_plain) && !HAS(flags, changes_first)) {
        results = &PyTuple_GET_ITEM(result, 0);
        outputs = outputs_of_several(h, flags, result);
    }
    PyObject *record = outputs ? record_of(h, call, place) : NULL;
    if (!record) {
        Py_XDECREF(outputs);
        return 0;
    }
    PyObject **items = &PyTuple_GET_ITEM(record, 0);
    items[OUTPUTS] = outputs;
    items[DETAILS] = Py_NewRef(Py_None);
    items[NAME] = Py_NewRef(SLOT(flags, name));
    items[SITE] = Py_NewRef(SLOT(place, number));
    /* Only now, since packing an argument can call for the checks. */
    int is_checked = HAS(h->recorder, needs_checks) ||
                     (may_be_outer_product(record, PyTuple_GET_ITEM(outputs, 0)) && HAS(flags, broadcasts));
    int is_stored = !is_checked && (items[GRAPH] = place_in_graph(h, results, PyTuple_GET_SIZE(outputs))) &&
                    store(h, record, results);
    Py_DECREF(record);
    return is_stored;
}

static void note_result(Handler *h, const Call *call, PyObject *place, PyObject *result) {
    if (!write_record(h, call, place, result) && !PyErr_Occurred())
        tell_python(h->note_result, call->flags, place, call, result);
}
