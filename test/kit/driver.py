"""Streams and graphs through the driver's own interface, on a GPU or on the simulator."""

import contextlib
import ctypes
from ctypes import byref, c_void_p

import indexed_update as iu


class DriverError(Exception):
    pass


def call(name, *arguments):
    library = ctypes.CDLL("libcuda.so.1")
    if result := getattr(library, name)(*arguments):
        text = ctypes.c_char_p()
        library.cuGetErrorString(result, byref(text))
        raise DriverError(f"{name}: {text.value.decode()}")


def create_stream():
    """Returns the handle of a stream on GPU 0 that does not wait for the default stream."""
    # This leaves the GPU's context current.
    iu.device_put(0)
    stream = c_void_p()
    call("cuStreamCreate", byref(stream), 1)
    return stream.value


class Graph:
    """Captures the calls in a `with` block, to launch them again."""

    def __init__(self):
        self.stream, self.executable = c_void_p(create_stream()), c_void_p()

    @contextlib.contextmanager
    def capture(self):
        graph = c_void_p()
        call("cuCtxSynchronize")
        call("cuStreamBeginCapture_v2", self.stream, 0)
        try:
            with iu.cuda_stream(self.stream.value):
                yield
        finally:
            call("cuStreamEndCapture", self.stream, byref(graph))
            call("cuGraphInstantiateWithFlags", byref(self.executable), graph, ctypes.c_uint64(0))
            call("cuGraphDestroy", graph)

    def launch(self):
        call("cuCtxSynchronize")
        call("cuGraphLaunch", self.executable, self.stream)
        call("cuStreamSynchronize", self.stream)

    def destroy(self):
        call("cuGraphExecDestroy", self.executable)
