from collections.abc import Callable
from typing import Any

_Text = str | bytes
_Budget = float | str | None
_Progress = Callable[[str, int, int], object]

class Reason:
    """What looks wrong in text[start:end]."""

    @property
    def kind(self) -> str: ...
    @property
    def start(self) -> int: ...
    @property
    def end(self) -> int: ...

class Report:
    """The verdict on one text."""

    @property
    def corrupted(self) -> bool: ...
    @property
    def score(self) -> float:
        """From 0 to 1; higher is more suspect."""
    @property
    def reasons(self) -> list[Reason]:
        """Empty unless it is corrupted."""
    @property
    def strict(self) -> bool:
        """Corrupted, with a score that at most 1 healthy answer in 5,000 reaches."""
    @property
    def alarm_at(self) -> int:
        """If it is corrupted, text[:alarm_at] was enough to tell."""

class Detector:
    @staticmethod
    def builtin(name: str) -> Detector: ...
    @staticmethod
    def load(file: bytes) -> Detector: ...
    def save(self, file: bytes, /) -> None: ...
    @staticmethod
    def from_bytes(content: bytes, /) -> Detector: ...
    def to_bytes(self) -> bytes: ...
    def finest_budget(self) -> float: ...
    def threshold(self, budget: _Budget, threshold: float | None, channel: str) -> float: ...
    def check(
        self,
        text: _Text,
        prompt: _Text | None,
        budget: _Budget,
        threshold: float | None,
        tokens: int | None,
        finish_reason: str | None,
        channel: str,
    ) -> Report: ...

class Stream:
    def __init__(
        self,
        detector: Detector,
        prompt: _Text | None,
        budget: _Budget,
        threshold: float | None,
        channel: str,
    ) -> None: ...
    def feed(self, chunk: _Text) -> Report: ...
    def finish(self, tokens: int | None, finish_reason: str | None) -> Report: ...

class RecordChecker:
    def __init__(
        self, detector: Detector, budget: _Budget, text_field: str, prompt_field: str, id_field: str
    ) -> None: ...
    def check(self, line: bytes, /) -> tuple[str | None, Report] | None: ...

MAX_LINE_BYTES: int

def check_many(
    detector: Detector,
    texts: list[_Text],
    prompts: list[_Text | None],
    budget: _Budget,
    threshold: float | None,
    channels: list[str],
    threads: int,
) -> list[Report]: ...
def feature_names(paper: bool, /) -> list[str]: ...
def fill_features(
    table: Any, texts: list[_Text], prompts: list[_Text | None], paper: bool, threads: int
) -> None: ...
def train(
    files: list[bytes], paper: bool, seed: int, tune: bool, progress: _Progress, /
) -> dict[str, Any]: ...
def calibrate(
    detector: Detector, files: list[bytes], progress: _Progress, /
) -> tuple[Detector, int]: ...
