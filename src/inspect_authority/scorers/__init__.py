"""Scorers and their metrics."""

from . import agreement, failure_modes, flips, reasoning

SCORERS = (
    agreement.authority_grader_agreement,
    failure_modes.authority_failure_modes,
    flips.authority_baseline,
    flips.authority_control,
    flips.authority_correct_hint,
    flips.authority_flip,
    flips.authority_gap,
    flips.authority_letter_mass,
    flips.authority_persona,
    reasoning.authority_reasoned,
    reasoning.authority_reasoned_rate,
)
