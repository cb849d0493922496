"""A setting, declared once. Validation, the form, the URL and the flags all follow from it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from engine.errors import OrreryError, quoted, unknown

Value = bool | int | float | str
Settings = Mapping[str, Any]

PREFIX = "set."  # of a setting that is a further argument of a user's model: `--set heads=4` is "set.heads"
_SWITCH_WORDS = {"true": True, "on": True, "1": True, "false": False, "off": False, "0": False}


def is_argument(setting: str) -> bool:
    return setting.startswith(PREFIX)


@dataclass(frozen=True)
class Condition:
    """When an option has an effect, as a test and in words."""

    holds: Callable[[Settings], bool]
    words: str


@dataclass(frozen=True)
class Option:
    """One setting. Its type is that of its default.

    A word as the default, together with bounds, means "this word or a number".
    A new option needs its old value in engine/migrations/settings.py, for the runs that were stored without it.
    """

    name: str
    label: str
    help: str
    default: Value
    bounds: tuple[float, float] | None = None
    choices: tuple[str, ...] = ()
    needs: Condition | None = None
    whole: bool = False  # whether the number that may stand for a word is a whole one

    def applies(self, settings: Settings) -> bool:
        return self.needs is None or self.needs.holds(settings)

    def parse(self, raw: object) -> Value:
        """Check a value from Python, a flag or a URL, and give it its type."""
        text = str(raw).strip().lower()
        if self.choices:
            if text not in self.choices:
                raise unknown(self.name, raw, self.choices)
            return text
        if isinstance(self.default, bool):
            if text not in _SWITCH_WORDS:
                raise OrreryError(f"{self.name} must be true or false, not {quoted(raw)}.")
            return _SWITCH_WORDS[text]
        if text == self.default:
            return text
        return self._parse_number(raw, text)

    def _parse_number(self, raw: object, text: str) -> int | float:
        assert self.bounds is not None
        low, high = self.bounds
        whole = self.whole or isinstance(self.default, int)
        try:
            number = float(text)
        except ValueError:
            number = float("nan")
        if low <= number <= high and (number.is_integer() or not whole):
            return int(number) if whole else number
        word = f"'{self.default}' or " if isinstance(self.default, str) else ""
        kind = "a whole number" if whole else "a number"
        raise OrreryError(f"{self.name} must be {word}{kind} from {low:,} to {high:,}, not {quoted(raw)}.")
