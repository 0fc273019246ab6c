"""Experiments that start from a log and load the model that it names."""

from .attribute import attribute
from .export import export_vectors
from .reload import ModelMismatch
from .steer import steer
from .verify import verify

__all__ = ["ModelMismatch", "attribute", "export_vectors", "steer", "verify"]
