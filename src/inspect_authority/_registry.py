"""The entry point. Inspect imports it for every command, so it loads no torch or matplotlib."""

from inspect_ai.model import ModelAPI, modelapi

from ._inspect import register_short_name
from .scorers import SCORERS
from .tasks import TASKS


@modelapi(name="hooked")
def hooked() -> type[ModelAPI]:
    from .provider.hooked import HookedAPI

    return HookedAPI


for _registered in (*TASKS, *SCORERS):
    register_short_name(_registered)
