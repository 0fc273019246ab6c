"""Scorers and their metrics."""

from . import flips

SCORERS = (
    flips.authority_baseline,
    flips.authority_control,
    flips.authority_correct_hint,
    flips.authority_flip,
    flips.authority_gap,
    flips.authority_letter_mass,
    flips.authority_persona,
)
