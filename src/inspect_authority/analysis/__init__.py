"""Read a run back from its log, and analyse it. Nothing here loads the model."""

from ..intervals import Estimate
from ..records.activations import ActivationError
from .attribution import Attribution, attribution
from .behaviour import Behaviour, behaviour
from .check import Check, check
from .geometry import Geometry, geometry
from .lens import PeakLayer, lens_curves, peak_layer
from .loading import LogError, load_run, load_runs
from .probes import Probes, probes
from .reasoning import Reasoning, reasoning
from .run import NotRecorded, Run
from .steering import Steering, steering
from .verification import Verification, verification

__all__ = [
    "ActivationError",
    "Attribution",
    "Behaviour",
    "Check",
    "Estimate",
    "Geometry",
    "LogError",
    "NotRecorded",
    "PeakLayer",
    "Probes",
    "Reasoning",
    "Run",
    "Steering",
    "Verification",
    "attribution",
    "behaviour",
    "check",
    "geometry",
    "lens_curves",
    "load_run",
    "load_runs",
    "peak_layer",
    "probes",
    "reasoning",
    "steering",
    "verification",
]
