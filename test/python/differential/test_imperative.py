"""Seeded imperative programs give NumPy's results, and the gradients of central differences.

Run as a script, this tries many more, and counts how many are refused.
"""

import collections
import re
import sys
import traceback
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest
from agreement import assert_same
from differences import assert_close, differentiate, dot
from imperative import PLAIN, Program, quietly

import indexed_update as iu

# The errors that may take the place of NumPy's result. Each says what to write.
REFUSALS = "depends on a memory layout|no result depends on it|depends on data|the number is out of"


class RefusedError(Exception):
    pass


def call(function, *arguments):
    try:
        with quietly():
            return function(*arguments)
    except (OverflowError, TypeError, ValueError) as error:
        if re.search(REFUSALS, str(error)):
            raise RefusedError(error) from error
        raise


def unsign_zeros(arrays):
    """NumPy leaves open which zero `minimum` and `maximum` give."""
    return [x + x.dtype.type(0) for x in arrays]


def check_values(program):
    copies, given = program.copy_arguments(), program.make_arguments()
    compiled = iu.jit(program.define(iu), donate_argnums=program.donated)
    try:
        with quietly():
            wanted = program.define(PLAIN)(*copies)
    except (ArithmeticError, IndexError, TypeError, ValueError) as error:
        with pytest.raises(type(error)):
            call(compiled, *given)
        return
    found = call(compiled, *given)
    clean = unsign_zeros if re.search("m(ax|in)", program.source) else list
    assert_same(clean(found), clean(wanted))
    for i, before in enumerate(program.arrays):
        if i not in program.donated:
            assert_same(given[i], before)
        elif not np.array_equal(copies[i], before):
            assert_same(clean([given[i]]), clean([copies[i]]))


def check_gradients(program):
    def make_loss(library):
        function = program.define(library)

        def loss(*arguments):
            results = function(*arguments)
            return sum((x * np.cos(iu.arange(x.size)).reshape(x.shape)).sum() for x in results)

        return loss

    def evaluate(*arrays):
        with quietly():
            return [make_loss(PLAIN)(*program.copy_arguments(arrays))]

    both = iu.jit(iu.value_and_grad(make_loss(iu), (0, 1, 2)))
    try:
        wanted = evaluate(*program.arrays)
    except (IndexError, ValueError) as error:
        with pytest.raises(type(error)):
            call(both, *program.make_arguments())
        return
    value, gradients = call(both, *program.make_arguments())
    assert_close([value], wanted, tolerance=1e-10)
    rng = np.random.default_rng(0)
    for _ in range(3):
        direction = [rng.normal(size=x.shape) for x in program.arrays]
        change = differentiate(evaluate, program.arrays, direction)
        assert_close([dot(gradients, direction)], change, scale=1 + abs(wanted[0]))


def check(seed, is_smooth):
    program = Program(seed, is_smooth)
    try:
        (check_gradients if is_smooth else check_values)(program)
    except BaseException as error:
        error.add_note(f"{program.source}\n{[(x.dtype, x.shape) for x in program.arrays]}")
        error.add_note(f"{program.layouts}, donated {program.donated}, {program.indices}")
        raise


@pytest.mark.parametrize("is_smooth", [False, True], ids=["values", "gradients"])
def test_program(program_seed, is_smooth):
    try:
        check(program_seed, is_smooth)
    except RefusedError as error:
        pytest.skip(str(error))


def judge(case):
    try:
        check(*case)
    except RefusedError:
        return "refused"
    except BaseException:
        print(f"seed {case[0]}:", traceback.format_exc(limit=-2), flush=True)
        return "wrong"
    return "agreed"


def main(count, first=0):
    is_good = True
    with ProcessPoolExecutor() as pool:
        for is_smooth in (False, True):
            cases = [(seed, is_smooth) for seed in range(first, first + count)]
            verdicts = collections.Counter(pool.map(judge, cases, chunksize=10))
            print("gradients:" if is_smooth else "values:", dict(verdicts), flush=True)
            is_good &= not verdicts["wrong"] and verdicts["refused"] < 0.02 * count
    return not is_good


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
