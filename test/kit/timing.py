"""Times a workload on the GPU, with its inputs already there, after checking its result.

A call is timed on the host, until its work is done, and the donated arguments are restored outside
the clock. A figure is the median of up to 31 calls. In a rehearsal the peers run on the CPU.
"""

import statistics
import time

import numpy as np
import torch
from library import assert_all_agree
from ordering import ORDERING
from pytorch import SPELLINGS
from pytorch_programs import PROGRAM_SPELLINGS
from scenarios import draw_inputs
from traffic import TRAFFIC
from whole_programs import PROGRAMS
from workloads import WORKLOADS, bind

import indexed_update as iu

UNORDERED = {
    "embedding_add": lambda x, i, v: x.at[i].add(v, unordered=True),
    "random_scatter": lambda x, i, v: x.at[i].add(v, unordered=True),
    "message_passing": lambda x, s, t, w: (
        np.zeros_like(x).at[t].add(x[s] * w[:, None], unordered=True)
    ),
}
# `torch.compile` takes many seconds, so it gets only what it could fuse.
FUSED = {"bilinear_splat", "embedding_step", "message_passing", "mlm_set_grad"}
FUSED.update(work.name for work in PROGRAMS)
# Of results that are summed in another order, or come from a math library.
ULPS = 4096


class Bench:
    def __init__(self, work, inputs, is_rehearsal):
        self.work, self.inputs, self.is_rehearsal = work, inputs, is_rehearsal
        self.program = bind(work.program, np, iu, iu, iu.grad)
        self.wanted = iu.jit(self.program)(*inputs)

    def measure(self, function, arguments, copy, wait):
        """Returns milliseconds. The first call may compile, and is not counted."""
        times, deadline, donates = [], float("inf"), self.work.donates
        least, most = (2, 2) if self.is_rehearsal else (4, 32)
        while len(times) < least or (len(times) < most and time.perf_counter() < deadline):
            fresh = wait([copy(x) for x in arguments[:donates]])
            start = time.perf_counter()
            wait(function(*fresh, *arguments[donates:]))
            times.append(time.perf_counter() - start)
            deadline = min(deadline, time.perf_counter() + 0.5)
        return 1e3 * statistics.median(times[1:])

    def wait_for_torch(self, results):
        if not self.is_rehearsal:
            torch.cuda.synchronize()
        return results

    def time_copy(self):
        """Returns the bytes that a copy on the device reads and writes in a millisecond."""
        source, target = torch.rand((2, 2**20 if self.is_rehearsal else 2**28))
        copy = lambda *_: target.copy_(source)  # noqa: E731
        return 2 * source.nbytes / self.measure(copy, [], None, self.wait_for_torch)

    def time_iu(self, program, ulps):
        def wait(results):
            for result in results[:1] if isinstance(results, tuple | list) else [results]:
                result.block_until_ready()
            return results

        function = iu.jit(program, donate_argnums=range(self.work.donates))
        assert_all_agree(function(*iu.device_put(self.inputs)), self.wanted, ulps)
        return self.measure(function, iu.device_put(self.inputs), iu.jit(np.copy), wait)

    def time_torch(self, function, is_deterministic=False):
        tensors = list(map(torch.tensor, self.inputs))
        torch.use_deterministic_algorithms(is_deterministic)
        # The filling is an aid to debugging, and would count against PyTorch.
        torch.utils.deterministic.fill_uninitialized_memory = False
        try:
            return self.measure(function, tensors, torch.clone, self.wait_for_torch)
        finally:
            torch.use_deterministic_algorithms(False)

    def time_jax(self):
        import jax

        jax.config.update("jax_enable_x64", True)
        assert self.is_rehearsal or jax.default_backend() == "gpu"
        spelling = self.work.jax if callable(self.work.jax) else self.work.program
        program = bind(spelling, jax.numpy, jax.numpy, jax.lax, jax.grad)
        function = jax.jit(program, donate_argnums=range(self.work.donates))
        arrays = list(map(jax.numpy.array, self.inputs))
        return self.measure(function, arrays, jax.numpy.copy, jax.block_until_ready)


def time_workload(name, scale, is_rehearsal):
    """Prints each figure as it comes."""
    work = next(x for x in (*WORKLOADS, *PROGRAMS, *ORDERING) if x.name == name)
    bench = Bench(work, draw_inputs(work, scale), is_rehearsal)
    torch.set_default_device("cpu" if is_rehearsal else "cuda")
    own = bench.time_iu(bench.program, 0 if work.is_exact else ULPS)
    print(f"iu {own:.3g} ms")
    if name in UNORDERED:
        print(f"unordered {bench.time_iu(UNORDERED[name], ULPS):.3g} ms")
    if name in TRAFFIC:
        print(f"{TRAFFIC[name](*bench.inputs) / own / bench.time_copy():.0%} of a copy's bandwidth")
    iu.release_device_memory()

    spelling = (SPELLINGS | PROGRAM_SPELLINGS)[name]
    peers = {
        "PyTorch": lambda: bench.time_torch(spelling),
        "deterministic": lambda: bench.time_torch(spelling, is_deterministic=True),
        "JAX": work.jax and bench.time_jax,
        "torch.compile": name in FUSED and (lambda: bench.time_torch(torch.compile(spelling))),
    }
    for peer, measure in peers.items():
        try:
            if figure := measure and measure():
                print(f"{peer} {figure:.3g} ms ({figure / own:.2f}x)")
        except RuntimeError as error:
            print(f"{peer} failed ({str(error).splitlines()[0][:60]})")
