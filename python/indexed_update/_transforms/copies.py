"""What `lowered.copies()` returns."""

from dataclasses import dataclass

from .. import _native
from .._core.trace import Location


@dataclass(frozen=True)
class Copy:
    """A copy of a whole array that the compiled function makes. `str` explains it."""

    # The line that needs it.
    location: Location | None
    # `None` stands for what is known only at run time.
    shape: tuple[int | None, ...]
    nbytes: int | None
    reason: str
    # The line of the use, or of the definition, that forces it.
    forced_by: Location | None
    # Whether a loop repeats it, and that loop's line.
    in_loop: bool
    loop: Location | None

    def __str__(self) -> str:
        text = f"copies an array of shape {self.shape}"
        if self.nbytes is not None:
            text += f" ({self.nbytes} bytes)"
        if self.in_loop:
            text += f" in the loop at {self.loop}" if self.loop else " in a loop"
        text += f", since {self.reason}"
        if self.forced_by:
            text += f" (see {self.forced_by})"
        return f"{self.location}: {text}" if self.location else text


def find_copies(builder: _native.Builder) -> list[Copy]:
    def locate(line: tuple[str, int] | None) -> Location | None:
        return Location(*line) if line else None

    return [
        Copy(locate(line), tuple(shape), nbytes, reason, locate(culprit), in_loop, locate(loop))
        for line, shape, nbytes, reason, culprit, in_loop, loop in builder.find_copies()
    ]
