"""The tasks."""

from .direct import authority_mcq, authority_medqa

TASKS = (authority_mcq, authority_medqa)

__all__ = ["authority_mcq", "authority_medqa"]
