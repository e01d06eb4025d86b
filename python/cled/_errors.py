class Error(ValueError):
    """What cled raises. The message names the thing, the problem and the cure."""

    __module__ = "cled"


class DetectorFileError(Error):
    """A detector file is unreadable, foreign, damaged or too new."""

    __module__ = "cled"
