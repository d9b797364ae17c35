"""Numbers, rounded so that nothing is hidden."""

from math import ceil, log10

_RECORDED_DIGITS = 9  # of a prediction, in the evaluation


def number(value: float, digits: int = 4) -> str:
    """Whole numbers keep all their digits, and need no exponent."""
    whole = 10**digits - 0.5 <= abs(value) < 1e12
    return f"{value:,.0f}" if whole else f"{value:,.{digits}g}"


def beside(value: float, margin: float) -> str:
    """With two of the digits that `margin` leaves in doubt, however far `value` is from zero."""
    digits = ceil(log10(abs(value) / margin)) + 2 if value and margin else 0
    return number(value, min(max(digits, 4), _RECORDED_DIGITS))


def share(value: float, decimals: int = 1) -> str:
    """A share that is not none or all never looks it."""
    least = 10.0 ** (-2 - decimals)
    if 0 < value <= least / 2:
        return f"< {least:.{decimals}%}"
    return f"> {1 - least:.{decimals}%}" if 1 - least / 2 <= value < 1 else f"{value:.{decimals}%}"
