"""The signs that speak for a line being the one at fault, or against it.

Three points double the odds. docs/contributing/how-it-works.md says how they were fitted.
"""

from __future__ import annotations

from collections.abc import Mapping
from enum import Enum


class Sign(Enum):
    EDITED = 20, "It was edited since the failing line last worked."
    NAMES_CROSSED = 30, "Two of its arguments bear the names of each other's parameters."
    NAME_OF_OTHER_PARAMETER = 15, "One of its arguments bears the name of another parameter."
    SKIPS_UNREAD_TENSOR = 13, "It goes past a variable that is never read."
    SKIPS_FITTING_TENSOR = 5, "That variable has the size that is wanted."
    SKIPS_LAYER = 11, "It goes past a layer that is never called."
    SKIPS_FITTING_LAYER = 10, "That layer has a size that clashed, or its twin is called twice."
    DIFFERS_FROM_GOOD_RUN = 8, "It passes something else than a call that worked."
    NEW_SINCE_GOOD_RUN = 0, "It did not run, or gave something else, when the failing line worked."
    AS_IN_GOOD_RUN = -4, "It only handed on a difference from the run that worked."
    TAKEN_BEFORE = 5, "It takes a tensor that a layer or a loss has had already."
    PASSED_TWICE = 14, "It passes one variable for both of its arguments."
    REORDERS_OTHER_CALL = 9, "Another call of its function has the same arguments in another order."
    WRITTEN_ELSEWHERE_TOO = -4, "Each of its calls stands on another line too, with the same arguments."
    SERVED_OTHERS = -5, "What it made has suited a layer or a loss."

    BEST_ACCOUNT = 1, "The causes and the search put it first."
    ALONE = 1, "The fault has no other side."
    ORIGIN = 1, "One side of the fault began here."
    CLEARED_ORIGIN = 0, "That side is what the program means it to be."
    CAUSE = 7, "A cause names it."
    NOT_OF_SHAPES = 5, "That cause is of a device, a dtype or a value, which fewer lines have a say in."
    SHORT_WAY = 3, "A cause names it, and only a few lines led to the failure."

    SEARCHED = 6, "The search found a change of layout for it."
    CORRECTION_FITS = 7, "That change corrects its call, and adds no step."
    OTHER_TENSOR_FITS = 3, "That change is to pass an unread tensor."
    STEP_FITS_AT_CALL = -5, "That change adds a step to an argument of the user's own function."
    SHAPED_FOR_STEP = 2, "It gave the tensor the shape that such a step would change."
    FITS_BEST = 3, "No other change leaves fewer axes amiss."
    AXES_AGREE = 2, "After the change, the axes that meet are known to agree."

    BUILT_FAILING_LAYER = 4, "It built the layer that failed."
    RESIZING_FITS = -8, "What fits is a new size for its layer, which nearly always does."
    GIVER_COULD = 5, "Its layer could as well give the size that is wanted."
    LONE_SIZE = 5, "No other call of its function is given that size."
    MULTIPLE_OF_OTHER = 8, "Its size is the other side's expression with one more factor or term."
    SIZES_REVERSED = 7, "Its layer has the wanted size in the other place."
    WROTE_THE_NUMBER = -7, "It assigns a size, which as a rule serves both sides."
    READ_OTHER_THAN_BATCH = 5, "It reads a batch's size from another dimension than the first."
    MADE_TABLE = -5, "It made a module's own table."

    SLID_ALONG = 4, "Its convolution or pool changed the size."
    WINDOW_FITS = 10, "With another usual kernel, stride or padding, the sizes would fit."
    UNUSUAL_WINDOW = 10, "Its kernel, stride and padding do not go together."

    FAILED_IN_LOSS = 2, "It gave a loss its two tensors."
    PASSED_IN_UNCHANGED = 2, "It passed the tensor in, which reached the failing call as it was."
    PASSED_OTHER_KIND = 4, "It passed integers for floats, or the reverse."
    CHANGED_THE_SIZE = 1, "It worked the size out from another."
    SHAPED_LAST = 1, "It is the last to have changed the shape."
    FLATTENED = 8, "It reshaped the tensor to one dimension, or reduced it to none."

    def __init__(self, points: int, meaning: str) -> None:
        self.points, self.meaning = points, meaning


def holding(signs: Mapping[Sign, object]) -> list[Sign]:
    return [sign for sign, holds in signs.items() if holds]
