import json
import os
import re
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from tempfile import NamedTemporaryFile
from typing import Any

from cled import _core
from cled._arguments import FeatureSet, File, Progress, ignore_progress, is_paper
from cled._detector import Detector, core_of
from cled._errors import Error

# A file of records, or records, or texts. A pandas table counts as its rows.
Records = File | Iterable[Mapping[str, Any] | str]


@dataclass(frozen=True, kw_only=True)
class Trained:
    """A new detector, and its figures on the held-out fifth at its default budget."""

    __module__ = "cled"

    detector: Detector
    trained_on: int
    dropped: int  # Records whose group and input fell on different sides of the split.
    accuracy: float
    recall: float
    false_positive_rate: float
    auroc: float


def train(
    records: Records,
    *,
    set: FeatureSet = "all",
    seed: int = 0,
    tune: bool = False,
    progress: Progress = ignore_progress,
) -> Trained:
    """As `cled train`: records need a "text", and a "label" of 1 (corrupted) or 0 (healthy)."""
    with _as_file(records) as file:
        result = _core.train([file], is_paper(set), seed, tune, progress)
    return Trained(detector=Detector._around(result.pop("detector")), **result)


def calibrate(
    records: Records, *, detector: Detector | None = None, progress: Progress = ignore_progress
) -> Detector:
    """As `cled calibrate`: the detector's trees, with thresholds that fit these healthy texts.

    Texts that are certainly broken, such as loops and blanks, are left out with a warning. Take
    other broken ones out yourself, or the thresholds rise until they pass.
    """
    with _as_file(records) as file:
        calibrated, left_out = _core.calibrate(core_of(detector), [file], progress)
    if left_out:
        warnings.warn(
            f"left out {left_out} of the healthy texts as certainly broken, such as loops and "
            "blanks; check_many(texts, threshold=1) finds them",
            stacklevel=2,
        )
    return Detector._around(calibrated)


@contextmanager
def _as_file(records: Records) -> Iterator[bytes]:
    """Through a file, so that one reader defines what a record means."""
    if isinstance(records, str | os.PathLike):
        yield os.fsencode(records)
        return
    with NamedTemporaryFile("w", suffix=".jsonl") as file:
        for record in _rows_of(records):
            fields = {"text": record} if isinstance(record, str) else dict(record)
            file.write(json.dumps(fields, default=_plain) + "\n")
        file.flush()
        try:
            yield os.fsencode(file.name)
        except Error as error:
            line = re.escape(file.name) + r":(\d+)"
            message = re.sub(line, lambda found: f"records[{int(found[1]) - 1}]", str(error))
            raise Error(message.replace(", or point --text-field at the text", "")) from None


def _rows_of(records: Any) -> Any:
    if hasattr(records, "columns"):
        return records.astype(object).where(records.notna(), None).to_dict("records")
    return records


def _plain(value: Any) -> Any:
    """NumPy's scalars, bytes, and whatever else a record's other fields hold."""
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return value.tolist() if hasattr(value, "tolist") else str(value)
