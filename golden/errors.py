"""The errors that a user can act on. Anything else is a fault of ours."""


class InputError(ValueError):
    """A file, option or model cannot be used as given. The command line exits 2."""


class CheckError(RuntimeError):
    """A check ran and failed. The command line exits 1."""


def require_range(name: str, value: int, low: int, high: int) -> None:
    """Raise `InputError` unless `value` is a whole number in `low..high`."""
    if isinstance(value, bool) or not hasattr(value, "__index__") or not low <= value <= high:
        raise InputError(f"{name} must be a whole number from {low:,} to {high:,}, not {value!r}")
