"""Results for other programs: tidy tables, and one JSON summary."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import pandas as pd
from pydantic_core import to_json

from .findings import cautions, findings
from .results import Results


def tables(results: Results) -> dict[str, pd.DataFrame]:
    run, found = results.run, results.behaviour
    ties = pd.Series(found.near_ties, name="near_ties", dtype="Int64").rename_axis("variant")
    made = {
        "answers": run.answers,
        "questions": pd.DataFrame(
            {"question_id": run.question_ids, "text": [q.text for q in run.questions]}
        ),
        "behaviour": found.rates,
        "flips_by_letter": found.by_letter,
        "flips_by_confidence": found.by_confidence,
        "near_ties": ties.reset_index(),
    }
    if results.lens is not None:
        made["lens"] = results.lens
    if results.peaks:
        made["crossings"] = pd.DataFrame(
            {"persona": p, **asdict(peak)} for p, peak in results.peaks.items()
        )
    if results.probes:
        made["probes"] = results.probes.accuracy
        made["probe_verdicts"] = pd.json_normalize(
            [asdict(v) for v in results.probes.verdicts], sep="_"
        )
    if geometry := results.geometry:
        made |= {
            "norms": geometry.norms,
            "knowledge_cosines": geometry.knowledge_cosines,
            "pair_cosines": geometry.pair_cosines,
            "pca": geometry.pca.assign(layer=geometry.pca_layer),
        }
    if results.steering:
        made |= {
            "steering": results.steering.rates,
            "steering_contrasts": results.steering.contrasts,
            "steering_sweep": results.steering.sweep,
        }
    if results.attribution:
        made["attribution"] = results.attribution.components
    if results.verification:
        made["verification"] = results.verification.largest
    if results.reasoning:
        made |= {"reasoning": results.reasoning.rates, "failure_modes": results.reasoning.modes}
    return {name: table for name, table in made.items() if len(table)}


def csv_files(every: Sequence[Results]) -> dict[str, bytes]:
    """Each table holds all the runs. An undefined number is an empty cell."""
    joined: dict[str, list[pd.DataFrame]] = {}
    for results in every:
        for name, table in tables(results).items():
            joined.setdefault(name, []).append(table.assign(run=results.label)[["run", *table]])
    return {
        f"tables/{name}.csv": pd.concat(parts)
        .map(_as_text)
        .to_csv(index=False, lineterminator="\r\n")
        .encode()
        for name, parts in joined.items()
    }


def _as_text(cell: Any) -> Any:
    """A spreadsheet would run a cell that starts like a formula."""
    is_formula = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if is_formula else cell


def summary(every: Sequence[Results], files: Sequence[str], seed: int) -> bytes:
    """`results.json`. An undefined number is null."""
    content = {"runs": [_summary(results) for results in every], "seed": seed, "files": files}
    return to_json(content, indent=1, inf_nan_mode="null", fallback=_plain)


def _plain(value: Any) -> Any:
    return value.to_dict("records") if isinstance(value, pd.DataFrame) else value.item()


def _summary(results: Results) -> dict[str, Any]:
    run, geometry = results.run, results.geometry
    return {
        "model": run.model,
        "label": results.label,
        "logs": run.logs,
        "questions": len(run.records),
        "failed_questions": run.failed,
        "peak_layer": results.peak_layer,
        "crossings": results.peaks,
        "above_chance": results.behaviour.above_chance,
        "cautions": list(cautions(results)),
        "findings": findings(results),
        "behaviour": results.behaviour,
        "probe_verdicts": results.probes and results.probes.verdicts,
        "pca": geometry and {"layer": geometry.pca_layer, "explained": geometry.explained},
        "steering": results.steering and results.steering.rates,
        "attribution": results.attribution
        and {"whole": results.attribution.whole, "top": results.attribution.components.head(10)},
        "verification": results.verification,
        "reasoning": results.reasoning,
        "missing": results.missing,
        "design": run.design,
        "provenance": run.provenance,
    }
