"""What reading raises, and warns of."""


class Error(Exception):
    """A run cannot be read, or has no answer. The message is the command line's."""


class UsageError(Error, ValueError):
    """An option is unknown, or has a value that it does not take."""


class GateError(Error):
    """A comparison did not pass its `fail_above`."""

    exit_status: int
    """That of the command: 3 for a regression, and 4 if the runs cannot tell."""
    comparison: dict[str, object]
    """What `compare` would have returned."""


class TraceWarning(UserWarning):
    """Something was lost from a run, was repaired, or makes a result doubtful."""

    code: str
    """A stable name, such as `samples_lost`."""
    count: int
    """How often it happened."""


def warn(message: str, code: str, count: int) -> None:
    """Warns at the line that called this package."""
    import sys
    import warnings

    warning = TraceWarning(f"{message} [{code} x{count:,}]" if count > 1 else f"{message} [{code}]")
    warning.code = code
    warning.count = count
    level = 1
    frame = sys._getframe()
    while frame.f_back and frame.f_globals.get("__package__") == __package__:
        level += 1
        frame = frame.f_back
    warnings.warn(warning, stacklevel=level)
