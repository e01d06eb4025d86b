from collections.abc import Iterable
from typing import TYPE_CHECKING

from cled import _core
from cled._arguments import FeatureSet, Text, is_paper, paired, thread_count

if TYPE_CHECKING:
    import numpy
    from numpy.typing import NDArray


def feature_names(set: FeatureSet = "all") -> list[str]:
    """The columns of `features`. Later releases may add more to "all", at the end."""
    return _core.feature_names(is_paper(set))


def features(
    texts: Iterable[Text],
    prompts: Iterable[Text | None] | None = None,
    *,
    set: FeatureSet = "all",
    threads: int | None = None,
) -> "NDArray[numpy.float32]":
    """A row for each text."""
    import numpy  # It takes longer to import than all of cled.

    texts, prompts = paired(texts, prompts)
    table = numpy.empty((len(texts), len(feature_names(set))), numpy.float32)
    _core.fill_features(table, texts, prompts, is_paper(set), thread_count(threads))
    return table
