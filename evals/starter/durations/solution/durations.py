"""Durations as people write them."""

import re

UNITS = {"d": 86400, "h": 3600, "m": 60, "s": 1}


def parse_duration(text: str) -> int:
    """Returns the seconds in a text such as "90s", "1h30m" or "2d 4h".

    The units are d, h, m and s, in either letter case. Blanks can stand between the parts.
    Anything else, and an empty text, is a ValueError.
    """
    if not re.fullmatch(r"( *\d+[dhms])+ *", text.lower()):
        raise ValueError(f"{text!r} is no duration")
    parts = re.findall(r"(\d+)([dhms])", text.lower())
    return sum(int(count) * UNITS[unit] for count, unit in parts)
