"""From logs to a report's folder."""

import io
import json
import os
import posixpath
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import matplotlib.style

from ..analysis import Run, load_runs
from ..analysis.loading import Logs
from ..progress import progress
from .figures import drawings
from .figures.behaviour import comparison
from .figures.style import STYLE, Drawing
from .page import Picture, page
from .results import Results, analyse
from .tables import csv_files, summary


@dataclass(frozen=True)
class Report:
    page: Path
    results: list[Results] = field(repr=False)


def write_report(
    logs: Logs | Sequence[Run], out: str | os.PathLike[str] | None = None, *, seed: int = 0
) -> Report:
    """Analyse each run, and write `index.html`, `results.json`, `tables/` and `figures/`.

    Args:
        logs: Log files, folders of logs, or runs that are already loaded.
        out: The default is a folder under `reports/`, beside the first log.
        seed: Decides the probes' folds and the bootstrap's resamples.
    """
    loaded = [run for run in logs if isinstance(run, Run)] if isinstance(logs, Sequence) else []
    runs = loaded or load_runs(logs)  # type: ignore[arg-type]
    folder = Path(out).expanduser() if out else _default_folder(runs)
    folder.mkdir(parents=True, exist_ok=True)
    earlier = _earlier_files(folder)
    every = [analyse(run, label, seed) for run, label in zip(runs, _labels(runs), strict=True)]
    files = csv_files(every)
    with (
        matplotlib.style.context(["default", STYLE]),
        warnings.catch_warnings(
            action="ignore", category=UserWarning
        ),  # Glyphs that the font lacks.
        progress("Figures", None, "figure") as bar,
    ):

        def render(drawing: Drawing, prefix: str = "") -> Picture:
            bar.update()
            return _render(drawing, f"figures/{prefix}{drawing.name}", files)

        several = len(every) > 1
        pictures = [
            [render(drawing, f"run{index}_" if several else "") for drawing in drawings(results)]
            for index, results in enumerate(every, 1)
        ]
        compared = render(comparison(every)) if several else None
    files["index.html"] = page(list(zip(every, pictures, strict=True)), compared, seed)
    files = {"results.json": summary(every, sorted(files), seed), **files}
    for name, content in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(content)
    # A figure left from another run would pass for one of this run's.
    for path in [*folder.glob("figures/*"), *folder.glob("tables/*")]:
        if path.relative_to(folder).as_posix() in earlier - files.keys():
            path.unlink()
    return Report(folder / "index.html", every)


def _render(drawing: Drawing, path: str, files: dict[str, bytes]) -> Picture:
    for suffix, metadata in (("png", None), ("pdf", {"CreationDate": None})):
        buffer = io.BytesIO()
        drawing.figure.savefig(buffer, format=suffix, metadata=metadata)
        drawing.figure.set_layout_engine("none")  # Laying out again would double the time.
        files[f"{path}.{suffix}"] = buffer.getvalue()
    width = round(drawing.figure.get_figwidth() * 100)
    return Picture(drawing.section, drawing.caption, path, files[f"{path}.png"], width)


def _labels(runs: Sequence[Run]) -> list[str]:
    """The model's name, and whatever sets a run apart from that model's other runs."""
    names = [run.model.rstrip("/").rpartition("/")[2] for run in runs]
    facts = [
        (d.source.label, d.ladder.name, f"seed {d.seed}", "with traces" if d.reasoning else "")
        for d in (run.design for run in runs)
    ]
    labels = []
    for number, (name, own) in enumerate(zip(names, facts, strict=True), 1):
        peers = [theirs for other, theirs in zip(names, facts, strict=True) if other == name]
        apart = [fact for i, fact in enumerate(own) if fact and any(p[i] != fact for p in peers)]
        apart += [f"run {number}"] if peers.count(own) > 1 else []
        labels.append(f"{name} ({', '.join(apart)})" if apart else name)
    return labels


def _default_folder(runs: Sequence[Run]) -> Path:
    parent, name = posixpath.split(runs[0].logs[0])
    name = posixpath.splitext(name)[0] + (f"_and_{len(runs) - 1}_more" if len(runs) > 1 else "")
    return Path("." if "://" in parent else parent, "reports", name)


def _earlier_files(folder: Path) -> set[str]:
    """What an earlier report wrote here. Anyone else's page or results aren't overwritten."""
    if not any((folder / name).exists() for name in ("index.html", "results.json")):
        return set()
    try:
        earlier = json.loads((folder / "results.json").read_bytes())
        return set(earlier["runs"] and earlier["files"])
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        raise FileExistsError(
            f"{folder} holds an index.html or results.json that isn't a report's. Choose another --out."
        ) from None
