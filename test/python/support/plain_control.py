"""Runs a program's loops and branches in Python, so that its reference compiles none of them."""

import copy
import functools
from unittest import mock

import indexed_update as iu


def fori_loop(lower, upper, body, state):
    return functools.reduce(lambda state, i: body(i, state), range(lower, upper), state)


def while_loop(goes_on, body, state):
    while goes_on(state):
        state = body(state)
    return state


def cond(holds, if_true, if_false, *operands):
    return (if_true if holds else if_false)(*operands)


def run_in_python(program, *arguments):
    with mock.patch.multiple(iu, fori_loop=fori_loop, while_loop=while_loop, cond=cond):
        return program(*copy.deepcopy(arguments))
