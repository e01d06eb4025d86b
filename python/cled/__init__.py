"""Spots corrupted language-model output from the text alone."""

from cled._checking import Stream, check, check_many
from cled._cleaning import Cleaned, clean
from cled._core import VERSION, Reason, Report
from cled._detector import Detector
from cled._errors import DetectorFileError, Error
from cled._features import feature_names, features
from cled._guard import guard
from cled._learning import Trained, calibrate, train
from cled._logs import Scanned, scan, write_report
from cled._replies import ReplyReport, check_reply
from cled._verify import Verified, verify

__version__ = VERSION
__all__ = [
    "Cleaned",
    "Detector",
    "DetectorFileError",
    "Error",
    "Reason",
    "ReplyReport",
    "Report",
    "Scanned",
    "Stream",
    "Trained",
    "Verified",
    "calibrate",
    "check",
    "check_many",
    "check_reply",
    "clean",
    "feature_names",
    "features",
    "guard",
    "scan",
    "train",
    "verify",
    "write_report",
]
