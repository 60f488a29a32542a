"""The signs that speak for a line being the one at fault, or against it.

Three points double the odds. docs/contributing/how-it-works.md says how they were fitted.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from enum import Enum


class Sign(Enum):
    EDITED = 20, "It was edited since the failing line last worked."
    NAMES_CROSSED = 32, "Two of its arguments bear the names of each other's parameters."
    NAME_OF_OTHER_PARAMETER = 16, "One of its arguments bears the name of another parameter."
    NAMES_CROSSED_APART = 9, "Its arguments' names are crossed, though no record ties them to the fault."
    ONLY_RENAMES = 9, "It gives the tensor another name, and does nothing else to it."
    SKIPS_UNREAD_TENSOR = 10, "It goes past a variable that is never read."
    SKIPS_UNREAD_PART = -2, "It goes past one of several unpacked values, which is never read."
    SKIPS_FIRST_PART = 8, "That value comes first. As a rule, the spare ones come last."
    TAKES_SHARED_VARIABLE = 1, "Beside an unread variable, it passes one that has another use."
    TAKES_ITS_SIBLING = 4, "That one was unpacked along with the unread variable."
    REPLACES_UNREAD = 10, "It sets the unread variable anew, from another."
    REPEATS_BESIDE_UNREAD = 5, "Beside an unread variable, it passes another twice."
    SKIPS_FITTING_TENSOR = 4, "That variable has the size that is wanted."
    SKIPPED_TENSOR_MENDS = 5, "With that variable in the place of another, the failure would be gone."
    SKIPS_LAYER = 5, "It goes past a layer that is never called."
    SKIPS_FITTING_LAYER = 16, "That layer has a size that clashed, or its twin is called twice."
    SKIPS_BRIDGING_LAYER = 5, "That layer takes the one size that clashed, and gives the other."
    DIFFERS_FROM_GOOD_RUN = 6, "It passes something else than a call that worked."
    NEW_SINCE_GOOD_RUN = 1, "It did not run, or gave something else, when the failing line worked."
    AS_IN_GOOD_RUN = -4, "It only handed on a difference from the run that worked."
    RAN_BEFORE = -5, "Its call, or the layer that it built, ran in an earlier pass too."
    FILLS_DATASET = 6, "It puts the tensor in a `TensorDataset`."
    TAKEN_BEFORE = 6, "It takes a tensor that a layer or a loss has had already."
    PASSED_TWICE = 10, "It passes one variable for both of its arguments."
    REORDERS_OTHER_CALL = 10, "Another call of its function has the same arguments in another order."
    WRITTEN_ELSEWHERE_TOO = -4, "Each of its calls stands on another line too, with the same arguments."
    HAS_A_COPY = -3, "Another statement is just like it, but for its names."
    LACKS_STEP_OF_COPY = 9, "Another statement is the same, with one step more."
    LACKS_STEP_OF_NEIGHBOUR = 8, "One close by does the same with other names, and with one step more."
    COPY_HAS_OTHER_NUMBER = 9, "Another statement is the same, but for one number."
    COPY_IN_OTHER_ORDER = 7, "Another statement has the same parts in another order."
    SERVED_OTHERS = -8, "What it made has suited a layer or a loss."

    SWAPS_WITH_ITSELF = 26, "Its transpose swaps a dimension with itself."
    IDLE_STEP = 6, "Its squeeze leaves the tensor as it is."
    REPEATS_ARGUMENT = 9, "It passes one variable for two of a call's arguments."
    ANOTHER_IN_REACH = 2, "It failed on a variable that has another use, and one beside it would fit."
    LAYER_SERVED_OTHER_LINE = 9, "It failed in a layer that an earlier line has called."
    NAMED_AS_PARAMETER = -7, "It passes a size under the name of the parameter that takes it."
    IN_CONSTRUCTOR = 3, "It is in a constructor, where sizes are chosen."
    BUILDS_A_LAYER = 3, "It calls the constructor of one of PyTorch's layers."
    IN_FAILING_FUNCTION = 3, "It is in the function that failed."
    CALLED_THE_FAILURE = 2, "It was running when the failure came."
    TAKES_A_SLICE = 2, "It takes a slice."
    MAKES_NO_CALL = -1, "It has no call, and so no argument to get wrong."
    FAR_BACK = -2, "Four or more of the other lines had their part later."
    HEADS_A_LOOP = -6, "It is the head of a `for` loop."

    BEST_ACCOUNT = 1, "The causes and the search put it first."
    ALONE = 1, "The fault has no other side."
    ORIGIN = 1, "One side of the fault began here."
    CLEARED_ORIGIN = 0, "That side is what the program means it to be."
    CAUSE = 5, "A cause names it."
    NOT_OF_SHAPES = 7, "That cause is of a device, a dtype or a value, which fewer lines have a say in."
    SHORT_WAY = 4, "A cause names it, and only a few lines led to the failure."

    SEARCHED = 4, "The search found a change of layout for it."
    ADDS_A_STEP = 0, "That change only adds a step. Among four lines or more, this alone proves no origin."
    CORRECTION_FITS = 6, "That change corrects its call, and adds no step."
    MENDS_ONLY_THE_RANK = -4, "The correction has only the number of dimensions to get right, as many would."
    REORDERED_SIZES_FIT = 3, "That change puts the sizes that it lists in another order."
    SWAP_FITS = 2, "That change is to swap two of its operands."
    OTHER_TENSOR_FITS = 1, "That change is to pass an unread tensor."
    STEP_FITS_AT_CALL = -6, "That change adds a step to an argument of the user's own function."
    SHAPED_FOR_STEP = 2, "It gave the tensor the shape that such a step would change."
    FITS_BEST = 3, "No other change leaves fewer axes amiss."
    AXES_AGREE = 2, "After the change, the axes that meet are known to agree."

    BUILT_FAILING_LAYER = 2, "It built the layer that failed."
    RESIZING_FITS = -7, "What fits is a new size for its layer, which nearly always does."
    GIVER_COULD = 5, "Its layer could as well give the size that is wanted."
    LONE_SIZE = 2, "No other call of its function is given that size."
    SIZE_NOT_ASKED_FOR = 3, "Its layer gives a size that the failing `view` does not list."
    SURPLUS_FACTOR = 14, "Its size is written with a factor, and would fit without."
    COUNTS_ONE_PART = 5, "Its layer takes the width of one part or one factor of what reaches it."
    SIZES_REVERSED = 8, "Its layer has the wanted size in the other place."
    WROTE_THE_NUMBER = -7, "It assigns a size, which as a rule serves both sides."
    READ_OTHER_THAN_BATCH = 5, "It reads a batch's size from another dimension than the first."
    MADE_TABLE = -5, "It made a module's own table."

    SLID_ALONG = 2, "Its convolution or pool changed the size."
    WINDOW_FITS = 10, "With another usual kernel, stride or padding, the sizes would fit."
    UNUSUAL_WINDOW = 8, "Its kernel, stride and padding do not go together."

    FAILED_IN_LOSS = 1, "It gave a loss its two tensors."
    PASSED_IN_UNCHANGED = 1, "It passed the tensor in, which reached the failing call as it was."
    PASSED_OTHER_KIND = 4, "It passed integers for floats, or the reverse."
    SETS_THE_DEMAND = 1, "It failed, and its own arguments set what the tensor had to be."
    CHANGED_THE_SIZE = 2, "It worked the size out from another."
    MOVED_THE_SIZE = 2, "It put the clashing size in another dimension."
    SHAPED_THE_ARRAY = 3, "It is the last to have shaped the array that the tensor was made of."
    FLATTENED = 7, "It reshaped the tensor to one dimension, or reduced it to none."

    def __init__(self, points: int, meaning: str) -> None:
        self.points, self.meaning = points, meaning


def holding(signs: Mapping[Sign, object]) -> list[Sign]:
    return [sign for sign, holds in signs.items() if holds]


def points_of(signs: Iterable[Sign]) -> int:
    return sum(sign.points for sign in signs)
