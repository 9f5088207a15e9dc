"""Taking out a student's lean toward a rare class."""

from dataclasses import replace
from typing import Any

import numpy as np

from ...fixed.integers import word_range
from ...fixed.machine import FixedMachine
from ...machine import KernelMachine
from ...metrics import leads


def debiased(
    student: FixedMachine, teacher: KernelMachine, X: Any, rare: list[int]
) -> FixedMachine:
    """`student`, naming each `rare` class for no more of the training rows `X` than `teacher` does.

    A student draws a rare class more often than the table holds it, and so leans toward it.
    """
    if not rare:
        return student
    codes, answers = student.encode(X), teacher.predict(X)
    for k in rare:
        count = np.count_nonzero(answers == teacher.classes[k])
        ranked = -np.sort(-leads(student.respond(codes)["scores"])[:, k])
        if not 0 < count < len(ranked) or ranked[count] <= 0:
            continue
        excess, shift = (ranked[count - 1] + ranked[count]) / 2, student.intercept_shift
        intercepts = student.intercepts * 2.0**shift
        if student.n_scores == 1:  # the second class's lead
            intercepts -= excess if k else -excess
        else:
            intercepts[k] -= excess
        while abs(intercepts).max() > word_range(student.intercept_bits)[1] << shift:
            shift += 1
        student = replace(student, intercepts=np.rint(intercepts / 2**shift), intercept_shift=shift)
    return student
