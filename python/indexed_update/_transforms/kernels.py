"""What `lowered.kernels()` returns."""

from dataclasses import dataclass

from .. import _native
from .._core.trace import Location


@dataclass(frozen=True)
class Kernel:
    """A loop nest of the compiled function, and how it is run. `str` explains it."""

    # "map", "scatter", "reduction", "check", "count" or "compaction".
    kind: str
    # The extent of each loop. `None` stands for one that is known only at run time.
    extents: tuple[int | None, ...]
    # The line that it comes from; several if they share its code.
    lines: tuple[Location, ...]
    # The other lines whose work it does.
    fused: tuple[Location, ...]
    # A name from docs/cpu.md or docs/gpu.md; several if the choice is made at run time.
    strategies: tuple[str, ...]
    reason: str
    # The lesser decisions, such as whether its stores bypass the caches.
    notes: tuple[str, ...]

    def __str__(self) -> str:
        text = f"{self.kind} over {self.extents} uses {' or '.join(self.strategies)}"
        parts = [f"{text}, since {self.reason}", *self.notes]
        parts += (f"{line} is fused into it" for line in self.fused)
        text = "\n  ".join(parts)
        return f"{', '.join(map(str, self.lines))}: {text}" if self.lines else text


def find_kernels(builder: _native.Builder) -> list[Kernel]:
    def locate(lines: list[tuple[str, int]]) -> tuple[Location, ...]:
        return tuple(Location(*line) for line in lines)

    return [
        Kernel(kind, tuple(extents), locate(lines), locate(fused), tuple(names), why, tuple(notes))
        for kind, extents, lines, fused, names, why, notes in builder.find_kernels()
    ]
