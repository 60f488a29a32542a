"""Turns an exception into one kind of error, or none. Capture and diagnosis both go by it."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from enum import Enum, auto

from tensortrace.lineage.events import Failure
from tensortrace.lineage.records import Op


class ErrorKind(Enum):
    GPU_FAULT = auto()
    """It surfaces at some later line, whose operands have nothing to do with it."""
    MEMORY = auto()
    NOT_IMITATED = auto()
    AUTOGRAD = auto()
    VALUE = auto()
    INDEX = auto()
    NON_TENSOR = auto()
    UNCOLLATABLE = auto()
    """Something that is no number reached collate or a transform."""
    CHECKPOINT = auto()
    COMPILED = auto()
    GRADIENT = auto()
    STRIDES = auto()
    UNSUPPORTED = auto()
    DEVICE = auto()
    DTYPE = auto()
    SHAPE = auto()
    REFUSED_CALL = auto()
    """A layer, an optimizer or a library would not take its arguments, and no operator ran."""
    UNWORDED = auto()
    """An operator raised, in words that tell nothing."""


class Complaint(Enum):
    """The errors that have evidence or rules of their own. Each value is the pattern of its message."""

    SAVED_TENSOR_CHANGED = r"modified by an inplace operation"
    GRAPH_FREED = r"through the graph a second time"
    NO_GRADIENT = r"element \d+ of tensors does not require grad"
    PLAIN_INPUT = r"differentiated Tensor.* does not require grad"
    UNUSED_INPUT = r"not have been used in the graph"
    LEAF_WRITTEN = r"leaf Variable that requires grad is being used in an in-place"
    VIEW_WRITTEN = r"is a view and is being modified inplace"
    RECURRENT_IN_EVAL = r"RNN backward can only be called in training mode"
    INFERENCE_TENSOR = r"[Ii]nference tensor"
    NUMPY_WITH_GRADIENT = r"numpy\(\) on Tensor that requires grad"
    NON_LEAF = r"optimize a non-leaf|graph leaves|flags of leaf variables"
    DEVICE_ASSERT = r"device-side assert"
    GPU_LIBRARY_FAILED = (
        r"CU(DNN|BLAS)_STATUS_(EXECUTION_FAILED|MAPPING_ERROR|INTERNAL_ERROR|NOT_INITIALIZED|ALLOC_FAILED)"
        r"|unable to find an engine"
    )
    """It may be the first sign of a device-side assert."""
    UNPACKING = r"values to unpack"
    UNEQUAL_SAMPLES = r"in list of batch should be of equal size"
    NONE_GIVEN = r"not NoneType"
    NONE_USED = r"NoneType"


def complaint_in(message: str) -> Complaint | None:
    """The first that matches."""
    return next((complaint for complaint in Complaint if re.search(complaint.value, message)), None)


_EXCEPTIONS = {"AssertionError", "AttributeError", "IndexError", "RuntimeError", "TypeError", "ValueError"}
_BY_CLASS = {
    "AcceleratorError": ErrorKind.GPU_FAULT,
    "DistError": ErrorKind.GPU_FAULT,
    "OutOfMemoryError": ErrorKind.MEMORY,
    "EinopsError": ErrorKind.SHAPE,
    "_LinAlgError": ErrorKind.VALUE,
}
_OFF_HOST = r"[^)]*(?:cuda|mps|xpu|meta)"
_COMPLAINT = r"\d|must|can ?not|supposed|has to|should|expect|match|incorrect|inconsistent|specified|invalid"
_OF_SHAPES = r"size|shape|\bn?dim|channel|\b\d-?D\b|matri(x|ces)|vector|length|height|width|elements"

# The first match counts. These mention devices, dtypes and sizes too, so they are looked for first.
_NO_MISMATCH = {
    ErrorKind.GPU_FAULT: (
        r"(CUDA|CUDA driver|cuDNN|HIP) error|device-side assert|illegal memory access",
        # In lower case, these are parts of operators' names, which ordinary errors quote.
        r"(?-i:CU(BLAS|DNN|SOLVER|FFT)_)|NCCL|unable to find an engine",
        r"NVIDIA driver|not compiled with CUDA|re-initialize CUDA",
    ),
    ErrorKind.MEMORY: (
        r"out of memory|can't allocate memory|not enough memory",
        r"size calculation overflowed|Invalid buffer size",
    ),
    ErrorKind.NOT_IMITATED: (r"^CUDA rehearsal does not imitate",),
    ErrorKind.AUTOGRAD: (
        r"in-?place operation|modified in-?place|through the graph a second time",
        r"(requires|does not require) grad\b|not have been used in the graph",
        r"non-leaf|leaf Variable|graph leaves|Inference tensors|update to inference tensor",
        r"RNN backward can only be called in training mode",
    ),
    ErrorKind.VALUE: (
        r"satisfy the constraint|within the support|between 0 and 1|\bnan\b|non-finite|without overflow",
        r"Target \S+ is out of bounds|Class values must|invalid multinomial|not positive-definite",
        r"p_in >= 0|not in the valid range",
    ),
    ErrorKind.INDEX: (r"(?<!tuple )index (\S+ )?(is )?out of (range|bounds)|tried to access index",),
}
_MISMATCH = {
    ErrorKind.GRADIENT: (r"Function \w+ returned an invalid gradient",),
    ErrorKind.STRIDES: (r"view size is not compatible with input tensor's size and stride",),
    ErrorKind.UNSUPPORTED: (
        r"not (implemented for '|supported for [A-Z]\w+$)"
        r"|unsupported (scalar ?type|dtype)|framework doesn't support",
        r"(bool\w*|integral|dtypes?) (\w+ ){0,2}not supported|may not be a boolean",
        r"(does not|doesn't|do not) support (bool|tensors of type)|doesn't handle types other",
        r"only supports? floating|floating[ -]point (or complex|and complex|dtype|tensor|input)",
        r"must be (a floating|either float)|only supported for half",
        r"only implemented on integer|non-negative integral|can't convert np\.ndarray of type numpy\.object_",
    ),
    ErrorKind.DEVICE: (
        r"(same|expected|two|different) devices?\b|to have \w+ Device|is on \S+, expected",
        r"device type tensor|located on device|gradient with device|meta tensor",
        r"be (either )?on (the )?cpu|CPU int64 tensor|(only|implemented on) (dense )?CPU tensors",
        r"Placeholder storage|Passed CPU tensor",
        # Such as "Input type (torch.FloatTensor) and weight type (torch.cuda.FloatTensor)".
        rf"type \((?!{_OFF_HOST})[^)]*\) and \w+ type \({_OFF_HOST}",
        rf"type \({_OFF_HOST}[^)]*\) and \w+ type \((?!{_OFF_HOST})",
    ),
    ErrorKind.DTYPE: (
        r"\bdtypes?\b|scalar ?type|type \([^)]*\) and \w+ type|can't be cast to|Type promoting|same type as",
        r"(?<!\.)\b(boolean|long|bool|float|byte) ?(tensors?|masks?)\b|floating (point )?types?",
        r"did not match (Float|Double|Half|Long|Bool)|Half, Float or Double",
        r"used as indices must|applicable to index tensor|be (of type )?(Long|integral|int64)\b",
    ),
    ErrorKind.SHAPE: (
        rf"^(?=.*({_COMPLAINT})).*({_OF_SHAPES})",
        r"feature number|number of (columns|batches)|values to unpack|too many indices|tuple index out of",
        r"is ambiguous|only one element tensors|0-d(im)? tensor|tensor has no dimensions|k out of range",
        r"expected sequence of length|unsupported format string",
        r"implicitly created only for scalar outputs",
        r"numel\(\)|empty tensor|non-?empty|not be empty|no identity|storage that is not resizable",
    ),
}
_TESTED = {
    ErrorKind.DEVICE: (r"\.(device|is_cuda)\b",),
    ErrorKind.DTYPE: (r"\.dtype\b|is_floating_point",),
    ErrorKind.SHAPE: (r"\.(shape|size|dim|ndim)\b",),
}


def classify(failure: Failure, op: Op) -> ErrorKind | None:
    if kind := next(filter(None, map(_BY_CLASS.get, failure.types)), None):
        return kind
    if _EXCEPTIONS.isdisjoint(failure.types) and not failure.refused:
        return None
    if op.name == "torch.compile":
        return ErrorKind.COMPILED
    # A batch is a dict of tensors too.
    is_batch = failure.non_tensor and failure.non_tensor.is_from_loader
    if failure.checkpoint and not is_batch:
        return ErrorKind.CHECKPOINT
    found = failure.pipeline
    if found and (found.uncollatable or (found.running is not None and op.name == "check" and not op.inputs)):
        return ErrorKind.UNCOLLATABLE
    if op.name == "check" and str(op.kwargs.get("test")).endswith(".grad"):
        return ErrorKind.AUTOGRAD
    if failure.non_tensor:
        return ErrorKind.NON_TENSOR
    if failure.refused and "test" not in op.kwargs:
        return ErrorKind.REFUSED_CALL
    if kinds := _matching(_NO_MISMATCH, failure.message):
        return kinds[0]
    # A check that is written in Python words its message as it likes, but its test says what it looked at.
    tested = _matching(_TESTED, str(op.kwargs.get("test", "")))
    said = _matching(_MISMATCH, failure.message)
    if len(tested) == 1:
        return tested[0]
    return next(iter(said), None if op.name == "check" else ErrorKind.UNWORDED)


def kind_said(message: str) -> ErrorKind | None:
    """For Dynamo's message, which quotes the call with its sizes and dtypes ahead of the error itself."""
    quoted = re.search(r"\bgot \w+Error\((.*)", message)
    text = quoted[1] if quoted else message.partition("\n")[0]
    return next(iter(_matching(_NO_MISMATCH, text) or _matching(_MISMATCH, text)), None)


def _matching(patterns: Mapping[ErrorKind, Sequence[str]], text: str) -> list[ErrorKind]:
    return [kind for kind, any_of in patterns.items() if re.search("|".join(any_of), text, re.I | re.M)]
