"""Records of what was done to an input. Notes, the methods text and the JSON record are rendered from them."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum


class StepKind(StrEnum):
    """What a `ProcessingStep` did. The kind decides where the step is reported."""

    RESAMPLING = "resampling"
    """Labels were moved to another mesh, or projected from a volume."""
    DERIVATION = "derivation"
    """Labels were derived from other values, as by a threshold."""
    ORIGIN = "origin"
    """The input is a third party's version of a published atlas."""
    ASSUMPTION = "assumption"
    """The input was ambiguous, and one reading was chosen."""
    EXCLUSION = "exclusion"
    """Data that the user may expect in the result was left out."""
    DEVIATION = "deviation"
    """A method could not be applied as it is described."""
    DETAIL = "detail"
    """A routine count or setting."""


@dataclass(frozen=True)
class ProcessingStep:
    """One thing that was done to an input.

    Attributes
    ----------
    kind : StepKind
        Decides whether the step is printed by default, and whether it belongs in the methods text.
    description : str
        One or more complete sentences.
    citation : str
        The reference for the method or the data that the step used, if any.
    """

    kind: StepKind
    description: str
    citation: str = ""

    @property
    def is_essential(self) -> bool:
        """Whether the user must know of it. Other steps are shown only by ``--verbose`` and in the report."""
        return self.kind not in (StepKind.ORIGIN, StepKind.DETAIL)

    @property
    def is_method(self) -> bool:
        """Whether a methods paragraph must state it."""
        return self.kind in (StepKind.RESAMPLING, StepKind.DERIVATION, StepKind.ORIGIN, StepKind.DEVIATION)


def render_notes(steps: Iterable[ProcessingStep]) -> tuple[str, ...]:
    """Return the steps' distinct descriptions, in order."""
    return tuple(dict.fromkeys(step.description for step in steps))
