"""The command line of iu-run: files, literals, and what it says about bad ones."""

import io
import os
import re
import resource
import signal

import numpy as np
import pytest
from device import get_environment
from tools import DTYPES, FailedError, Program, assert_same_bits, cap_memory, load, tool


@pytest.fixture(autouse=True)
def _work_in_temporary_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def identity(type_, *arguments, **options):
    text = f"func.func @f(%x: {type_}) -> {type_} {{ return %x : {type_} }}"
    return tool("iu-run", "-", *arguments, input=text, **options)


def pass_through(type_, path="x.npy"):
    identity(type_, "--input", path, "--output", "y.npy")
    return load("y.npy")


def refuses(message):
    return pytest.raises(FailedError, match=rf"\Aiu-run: error: .*{re.escape(message)}.*\n\Z")


def save_bytes(contents):
    with open("x.npy", "wb") as file:
        file.write(contents)


def npy_bytes(array, version=(1, 0)):
    buffer = io.BytesIO()
    np.lib.format.write_array(buffer, array, version)
    return buffer.getvalue()


def with_header(header):
    return b"\x93NUMPY\x01\x00" + len(header).to_bytes(2, "little") + header.encode()


# Files.


@pytest.mark.parametrize("element", DTYPES)
@pytest.mark.parametrize(("version", "order", "swap"), [(1, "C", 0), (2, "F", 1), (3, "F", 0)])
def test_reads_what_numpy_writes(element, version, order, swap):
    x = np.arange(24).reshape(2, 3, 4) % 7
    x = (x + 1j * x[::-1] if "complex" in element else x).astype(DTYPES[element])
    dtype = x.dtype.newbyteorder() if swap and element != "bf16" else x.dtype
    save_bytes(npy_bytes(x.astype(dtype, order=order), (version, 0)))
    assert_same_bits(pass_through(f"tensor<2x?x4x{element}>"), x)


@pytest.mark.parametrize(
    ("type_", "shape"), [("f32", ()), ("tensor<f32>", ()), ("tensor<?x3xf32>", (0, 3))]
)
def test_rank_zero_and_empty(type_, shape):
    x = np.full(shape, 2.5, np.float32)
    np.save("x.npy", x)
    assert_same_bits(pass_through(type_), x)


def test_output_is_what_numpy_would_write():
    x = np.arange(6, dtype=np.int16).reshape(2, 3)
    np.save("x.npy", x)
    pass_through("tensor<2x3xi16>")
    with open("y.npy", "rb") as file:
        assert file.read() == npy_bytes(x)


def test_any_nonzero_byte_is_true():
    np.save("x.npy", np.array([0, 2, 255], np.uint8).view(bool))
    assert pass_through("tensor<3xi1>").view(np.uint8).tolist() == [0, 1, 1]


@pytest.mark.parametrize("dtype", ["i1", ">i2", "i8", "u1", "u4", ">u8"])
@pytest.mark.parametrize("element", ["i8", "i32", "index"])
def test_integers_that_fit_are_converted(dtype, element):
    values = [0, 127, 5 if "u" in dtype else -128]
    np.save("x.npy", np.array(values, dtype))
    found = pass_through(f"tensor<3x{element}>")
    assert (found.tolist(), found.dtype) == (values, DTYPES.get(element, np.int64))


@pytest.mark.parametrize(
    ("array", "type_", "message"),
    [
        (np.array([128], np.uint8), "tensor<?xi8>", "the uint8 value 128, which does not fit"),
        (np.array([2**63], np.uint64), "tensor<?xi64>", f"the uint64 value {2**63}, which"),
        (np.array([-(2**31) - 1]), "tensor<?xi32>", "the int64 value -2147483649, which"),
        (np.zeros(3), "tensor<3xf32>", "it holds float64 of shape (3,)"),
        (np.zeros(3, np.float32), "tensor<3xi32>", "it holds float32 of shape (3,)"),
        (np.zeros(3, bool), "tensor<3xi8>", "it holds bool of shape (3,)"),
        (np.zeros(3, np.int8), "tensor<3xi1>", "it holds int8 of shape (3,)"),
        (np.zeros((2, 3)), "tensor<?x4xf64>", "it holds float64 of shape (2, 3)"),
        (np.zeros(1), "f64", "it holds float64 of shape (1,)"),
        (np.array(["a"]), "tensor<?xi32>", "the unsupported dtype '<U1'"),
        (np.array([None]), "tensor<?xi64>", "the unsupported dtype '|O'"),
        (np.zeros(1, [("a", "i4")]), "tensor<?xi32>", "it holds records"),
    ],
)
def test_mismatch_names_file_contents_and_type(array, type_, message):
    np.save("x.npy", array)
    with refuses(message) as failure:
        pass_through(type_)
    assert f"'x.npy' as argument 0 of @f, of type {type_}" in str(failure.value)


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (b"", "it is not a .npy file, but empty"),
        (b"1, 2, 3\n", "it is not a .npy file"),
        (b"PK\x03\x04", "it is a .npz archive"),
        (b"\x93NUMPY\x01", "its header is cut short"),
        (b"\x93NUMPY\x02\x00\xff\xff\xff\xff", "its header is cut short"),
        (b"\x93NUMPY\x04\x00\x00\x00\x00\x00", "its format version is 4.0"),
        (npy_bytes(np.zeros(3))[:-1], "23 bytes of data are too few for float64 of shape (3,)"),
        (with_header("{'descr': '<f8', 'shape': (1,)}"), "malformed: it has no 'fortran_order'"),
        (with_header("{'descr': '<f8"), "where a dtype in quotes should be"),
        *(
            (with_header(f"{{'descr': '<f8', 'fortran_order': False, 'shape': ({n},)}}"), message)
            for n, message in ((-1, "-1 is negative"), (2**64, "below 2^63"), (2**62, "cut short"))
        ),
    ],
)
def test_damaged_file(contents, message):
    save_bytes(contents)
    with refuses(message):
        pass_through("tensor<?xf64>")


@pytest.mark.parametrize(
    ("path", "message"),
    [("no.npy", "No such file"), ("data/no", "No such file"), (".", "Is a directory")],
)
def test_unreadable_file(path, message):
    with refuses(message):
        pass_through("tensor<?xf64>", path)


# Literals.


@pytest.mark.parametrize(
    ("type_", "literal", "printed"),
    [
        ("tensor<?x2xi32>", " [ [1,-2] , [+3,4], ] ", "[[1, -2], [3, 4]]"),
        ("i8", "-128", "-128"),
        ("tensor<i1>", "True", "true"),
        ("tensor<?xf32>", "[0.1, -0, 1e20, 3, nan, -inf]", "[0.1, -0.0, 1e+20, 3.0, nan, -inf]"),
        ("tensor<?xf16>", "[0.1, 65504, 2049]", "[0.1, 65500.0, 2048.0]"),
        ("f64", "0.30000000000000004", "0.30000000000000004"),
        ("tensor<3xcomplex<f64>>", "[1, -2j, (1e-7+2.5j)]", "[1.0+0.0j, 0.0-2.0j, 1e-07+2.5j]"),
        ("tensor<?x3xf32>", "[]", "[]"),
        ("tensor<2x?xf32>", "[[], []]", "[[], []]"),
    ],
)
def test_literal(type_, literal, printed):
    assert identity(type_, "--input", literal) == printed + "\n"
    assert identity(type_, "--input", printed) == printed + "\n"


@pytest.mark.parametrize("show", [str, repr])
@pytest.mark.parametrize(
    ("element", "x"),
    [
        ("f32", np.arange(3.0)),
        ("f32", np.arange(120.0).reshape(2, 2, 30) / -4),
        ("f64", [1e-5, -2.5e300, np.nan, -np.inf, -0.0]),
        ("f16", 1.5),
        ("i8", [[-100, 2], [3, -4]]),
        ("i1", [[True, False]]),
        ("i1", True),
        ("complex<f32>", [1 + 2.5j, -100 - 2j, -3j, complex(np.nan, np.inf)]),
        ("complex<f64>", [1e-9 + 2j, 3 - 1e20j]),
        ("complex<f64>", 1 - 2j),
        ("i32", np.zeros((0, 3))),
    ],
)
def test_literal_as_numpy_prints_it(show, element, x):
    x = np.array(x, DTYPES[element])
    extents = "".join(f"{extent}x" for extent in x.shape)
    for shown in {show(x), show(x[()])}:
        assert_same_bits(pass_through(f"tensor<{extents}{element}>", shown), x)


@pytest.mark.parametrize(
    ("type_", "literal", "message"),
    [
        ("i8", "128", "'128' is not a value of type i8: it is out of range"),
        ("i32", "1.5", "'1.5' is not a value of type i32: it is not written as an integer"),
        ("i1", "2", "'2' is not a value of type i1: it is neither true nor false"),
        ("f16", "1e6", "'1e6' is not a value of type f16: it is out of range"),
        ("f32", "1j", "'1j' is not a value of type f32: it is complex"),
        ("f32", "1.5.2", "'1.5.2' is not a value of type f32: it is not a number"),
        ("f32", "", "expected a number, but the literal ends"),
        ("f32", "[1]", "expected a number, but found '[1]'"),
        ("tensor<?xf32>", "1", "expected '[', but found '1'"),
        ("tensor<?xf32>", "[1,5 2,5]", "a list has commas between only some of its items"),
        ("tensor<?xi32>", "[1-2]", "'1-2' is not a value of type i32"),
        ("tensor<?xf32>", str(np.zeros(2000)), "it is abbreviated with '...'"),
        ("tensor<?xf32>", "[1, 2", "expected ',' or ']', but the literal ends"),
        ("tensor<?xf32>", "[1]]", "expected the end of the literal, but found ']'"),
        ("tensor<?x?xf32>", "[[1], [1, 2]]", "its lists have different lengths, 1 and 2"),
        ("tensor<3xf32>", "[1, 2]", "it is a tensor<2xf32>"),
    ],
)
def test_bad_literal(type_, literal, message):
    with refuses(message):
        identity(type_, "--input", literal)


# Outputs.

PAIR = """func.func @f(%x: tensor<?xi8>, %i: i8) -> (i8, tensor<?xi8>) {
  %r = iu.at %x[%i] : tensor<?xi8>[i8] -> i8
  return %r, %x : i8, tensor<?xi8>
}"""


def run_pair(index, *outputs, **options):
    inputs = ["--input", str([7] * 2000), "--input", index]
    return tool("iu-run", "-", *inputs, *(f"--output={o}" for o in outputs), input=PAIR, **options)


def limit_file_size():
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))


@pytest.mark.parametrize(
    ("index", "second", "options", "message"),
    [
        (0, "missing/b.npy", {}, "cannot write 'missing/b.npy': No such file"),
        (0, ".", {}, "cannot write '.': Is a directory"),
        (0, "/dev/full", {}, "cannot write '/dev/full': No space left"),
        (0, "./a.npy", {}, "cannot write two results to './a.npy'"),
        (0, "b.npy", {"preexec_fn": limit_file_size}, "cannot write 'b.npy': File too large"),
    ],
)
def test_failure_leaves_files_as_they_were(index, second, options, message):
    np.save("a.npy", np.array([1, 2]))
    with refuses(message):
        run_pair(index, "a.npy", second, **options)
    assert os.listdir() == ["a.npy"]
    assert np.load("a.npy").tolist() == [1, 2]


def test_output_keeps_links_and_permissions():
    np.save("private.npy", np.zeros(1))
    os.chmod("private.npy", 0o600)
    os.symlink("private.npy", "link.npy")
    run_pair(0, "link.npy", "/dev/null")
    assert os.path.islink("link.npy")
    assert np.load("private.npy") == 7
    assert os.stat("private.npy").st_mode & 0o777 == 0o600


def test_output_may_replace_an_input():
    np.save("y.npy", np.arange(100_000))
    assert_same_bits(pass_through("tensor<?xi64>", "y.npy"), np.arange(100_000))


def test_output_may_not_replace_the_program(tmp_path):
    (tmp_path / "f.mlir").write_text(PAIR)
    with refuses("will not write over the program"):
        tool("iu-run", "f.mlir", "--output=./f.mlir")
    assert (tmp_path / "f.mlir").read_text() == PAIR


# Options.

TWO = """func.func @one() -> i8 {
  %0 = arith.constant 1 : i8
  return %0 : i8
}
func.func @two() { return }
func.func private @hidden() { return }"""


def test_entry():
    assert tool("iu-run", "-", "--entry", "one", "--target", "cpu", input=TWO) == "1\n"
    with refuses("choose a function with --entry: @one, @two"):
        tool("iu-run", "-", input=TWO)
    with refuses("no public function @hidden, only @one, @two"):
        tool("iu-run", "-", "--entry", "hidden", input=TWO)


@pytest.mark.parametrize(
    ("type_", "arguments", "message"),
    [
        ("i8", [], "expected 1 --input for the arguments of @f, but found 0"),
        ("i8", ["--input=1", "--output=a", "--output=b"], "expected 1 --output"),
        ("i8", ["--input=1", "--threads=0"], "expected --threads to be from 1 to 1024"),
        ("i8", ["--input=1", "--grain=-1"], "expected --grain to be at least 0"),
        ("i8", ["--input=1", "--bench", "--reference"], "--bench times compiled code"),
        ("memref<i8>", ["--input=1"], "@f takes memref<i8>"),
    ],
)
def test_bad_options(type_, arguments, message):
    with refuses(message):
        identity(type_, *arguments)


def test_missing_program():
    with refuses("cannot read 'no.mlir': No such file"):
        tool("iu-run", "no.mlir")


def count_threads(*flags, **variables):
    text = """func.func @f() -> index {
      %threads = iu.max_threads
      return %threads : index
    }"""
    others = {name: value for name, value in os.environ.items() if "NUM_THREADS" not in name}
    return int(tool("iu-run", "-", *flags, input=text, env=others | variables))


def test_thread_count():
    assert count_threads(IU_NUM_THREADS="5", OMP_NUM_THREADS="7") == 5
    assert count_threads("--threads=3", IU_NUM_THREADS="5") == 3
    assert count_threads(OMP_NUM_THREADS="7") == count_threads(OMP_NUM_THREADS="7,2") == 7
    assert count_threads(OMP_NUM_THREADS="many") == count_threads() <= len(os.sched_getaffinity(0))
    with refuses("expected IU_NUM_THREADS to be from 1 to 1024, but found 'many'"):
        count_threads(IU_NUM_THREADS="many")


def test_bench_restores_donated_arguments():
    text = """func.func @f(%x: tensor<2xi32> {iu.donate}) -> tensor<2xi32> {
      %y = iu.add %x[:], %x : tensor<2xi32>, tensor<2xi32>
      return %y : tensor<2xi32>
    }"""
    report = tool("iu-run", "-", "--bench", "--input=[1, 2]", "--output=y.npy", input=text)
    assert re.fullmatch(r"median [\d.]+ ms, fastest [\d.]+ ms, \d+ calls\n", report)
    assert np.load("y.npy").tolist() == [2, 4]


def test_failed_allocation():
    text = """func.func @f(%x: tensor<1xi8>) -> tensor<?xi8> {
      %y = iu.at %x[0 +: 100000000000] oob(wrap) : tensor<1xi8> -> tensor<?xi8>
      return %y : tensor<?xi8>
    }"""

    for way in ([], ["--reference"]):
        with pytest.raises(FailedError, match=":2:12: error: cannot allocate 100000000000 bytes"):
            tool("iu-run", "-", "--input=[1]", *way, input=text, **cap_memory(2**33))


def test_machine_with_no_gpu(tmp_path):
    program = Program(tmp_path, "func.func @f(%x: tensor<f32>) { return }", [np.float32(1)], 0)
    with pytest.raises(FailedError, match=r"cannot use CUDA: the NVIDIA driver finds no GPU\n$"):
        program.run("--target=cuda", env=get_environment(chip=0))
    (tmp_path / "libcuda.so.1").write_text("no library")
    with pytest.raises(FailedError, match="cannot use CUDA: the NVIDIA driver cannot be loaded"):
        program.run("--target=cuda", env=os.environ | {"LD_LIBRARY_PATH": str(tmp_path)})
