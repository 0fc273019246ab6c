"""Find logs and read them into runs, joining shards."""

import os
import posixpath
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from fsspec.core import url_to_fs
from inspect_ai.log import EvalLog, list_eval_logs, read_eval_log

from .._inspect import LoggedSample, read_samples
from ..records.grades import Grades
from ..records.schema import KEY, Design, QuestionRecord
from .run import Run

Logs = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]
"""A log file or a folder of logs, or several. Each can be a URL, such as `s3://...`."""


class LogError(ValueError):
    """The logs don't make up a whole run. The message names the log and the cause."""


@dataclass(frozen=True)
class FoundLog:
    location: str
    header: EvalLog
    design: Design


def load_run(logs: Logs, *, epoch: int = 1, partial: bool = False) -> Run:
    """Read one run: a log, or all the shards of one.

    Args:
        logs: A log file, a folder that holds one run, or a list of shards.
        epoch: Which epoch to read. Each asks the same prompts again.
        partial: Accept a run that failed or was cancelled, with the questions that it finished.
    """
    groups = group_shards(find_logs(logs))
    if len(groups) > 1:
        listed = "".join(
            f"\n  {group[0].location} ({group[0].header.eval.model})" for group in groups
        )
        raise LogError(f"Found {len(groups)} runs. Name one, or use load_runs:{listed}")
    return read_run(groups[0], epoch=epoch, partial=partial)


def load_runs(logs: Logs, *, epoch: int = 1, partial: bool = False) -> list[Run]:
    """Read every run among the logs, oldest first. See `load_run`."""
    return [
        read_run(group, epoch=epoch, partial=partial) for group in group_shards(find_logs(logs))
    ]


def find_logs(logs: Logs) -> list[FoundLog]:
    """In a folder, other tasks' logs are passed over, and so are attempts that were retried."""
    found: dict[str, FoundLog] = {}
    for given in [logs] if isinstance(logs, str | os.PathLike) else logs:
        location = _absolute(os.fspath(given))
        fs, path = url_to_fs(location)
        if fs.isdir(path):
            latest: dict[str, FoundLog] = {}
            for name in sorted(
                _absolute(info.name) for info in list_eval_logs(location, recursive=True)
            ):
                header = _header(name)
                if KEY in (header.eval.metadata or {}):
                    earlier = latest.get(header.eval.task_id)
                    if earlier is None or _recency(header) >= _recency(earlier.header):
                        latest[header.eval.task_id] = _found(name, header)
            if not latest:
                raise LogError(f"{given} holds no log of an inspect-authority task.")
            found |= {log.location: log for log in latest.values()}
        elif fs.exists(path):
            found[location] = _found(location, _header(location))
        else:
            raise LogError(f"There is no log or folder at {given}.")
    if not found:
        raise LogError("No log was given.")
    return list(found.values())


def group_shards(logs: Sequence[FoundLog]) -> list[list[FoundLog]]:
    """An unsharded log is a run. Shards of one task on one model and one dataset make one too."""
    groups: dict[object, list[FoundLog]] = {}
    for log in logs:
        spec, design = log.header.eval, log.design
        key = (spec.model, design.reasoning, design.source.name) if design.shard else log.location
        groups.setdefault(key, []).append(log)
    return list(groups.values())


def read_run(shards: Sequence[FoundLog], *, epoch: int = 1, partial: bool = False) -> Run:
    shards = sorted(shards, key=lambda log: log.design.shard or (0, 0))
    _check_shards(shards)
    found: list[tuple[QuestionRecord, str]] = []
    failed: dict[str, str] = {}
    grades: dict[str, Grades] = {}
    for log in shards:
        if log.header.status != "success" and not partial:
            cause = f": {log.header.error.message}" if log.header.error else "."
            raise LogError(
                f"{log.location} didn't finish (its status is {log.header.status}){cause}\n"
                "Finish it with `inspect eval-retry`."
            )
        for sample in _samples(log.location):
            if sample.epoch != epoch:
                continue
            if sample.error or KEY not in sample.store:
                failed[str(sample.id)] = (
                    sample.error["message"] if sample.error else "It hit a limit."
                )
                continue
            record = QuestionRecord.of(sample.store, f"Sample {sample.id} of {log.location}")
            for score in (sample.scores or {}).values():  # A later grading replaces an earlier.
                if set(Grades.model_fields) <= set(score.get("metadata") or {}):
                    grades[record.question.id] = Grades.model_validate(score["metadata"])
            found.append((record, posixpath.dirname(log.location)))
    locations = [log.location for log in shards]
    if not found:
        raise LogError(f"{', '.join(locations)} holds no finished question for epoch {epoch}.")
    found.sort(key=lambda pair: pair[0].question.index)
    records, folders = [record for record, _ in found], [folder for _, folder in found]
    design = shards[0].design.model_copy(update={"shard": None})
    _check_alike(records, design, ", ".join(locations))
    spec = shards[0].header.eval
    which = (epoch, spec.config.epochs or 1)
    return Run(
        spec.model, design, records, folders, locations, failed, grades, spec.model_args, which
    )


def _check_shards(shards: Sequence[FoundLog]) -> None:
    first = shards[0]
    if first.design.shard is None:
        return
    for log in shards:
        for what, differs in {
            "number of shards": log.design.shard and log.design.shard[1] != first.design.shard[1],
            "questions": log.design.source.fingerprint != first.design.source.fingerprint,
            "ladder, seed, prefill or variants": log.design.fingerprint != first.design.fingerprint,
        }.items():
            if differs:
                raise LogError(
                    f"The shards {first.location} and {log.location} differ in their {what}."
                )
    total = first.design.shard[1]
    for index in range(1, total + 1):
        holders = [log.location for log in shards if log.design.shard == (index, total)]
        if not holders:
            raise LogError(f"Shard {index}/{total} of the run in {first.location} is missing.")
        if len(holders) > 1:
            raise LogError(f"Shard {index}/{total} is in more than one log: {', '.join(holders)}.")


def _check_alike(records: Sequence[QuestionRecord], design: Design, where: str) -> None:
    """Shards and retries join samples from different processes."""
    [(id, count)] = Counter(record.question.id for record in records).most_common(1)
    if count > 1:
        raise LogError(f"The shards overlap: question {id} is in {count} of {where}.")
    first = records[0]
    for record in records:
        differences = [] if record.design == design.fingerprint else ["wording"]
        differences += [] if record.system_message == first.system_message else ["system message"]
        for key in ("weights", "dtype", "template"):
            if getattr(record.model, key, None) != getattr(first.model, key, None):
                differences.append(key)
        if differences:
            raise LogError(
                f"{where} mixes two runs: question {record.question.id} was asked with different "
                f"{' and '.join(differences)}. Run it again from the start."
            )


def _found(location: str, header: EvalLog) -> FoundLog:
    return FoundLog(location, header, Design.of(header.eval.metadata, location))


def _recency(header: EvalLog) -> tuple[bool, str]:
    return header.status == "success", header.stats.started_at or header.eval.created


def _header(location: str) -> EvalLog:
    with _named(location):
        return read_eval_log(location, header_only=True)


def _samples(location: str) -> Iterator[LoggedSample]:
    with _named(location):
        yield from read_samples(location)


@contextmanager
def _named(location: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise LogError(f"{location} isn't a readable Inspect log: {error}") from error


def _absolute(location: str) -> str:
    location = location.removeprefix("file://")
    return location if "://" in location else Path(location).expanduser().absolute().as_posix()
