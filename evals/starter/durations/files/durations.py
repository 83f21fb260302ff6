"""Durations as people write them."""


def parse_duration(text: str) -> int:
    """Returns the seconds in a text such as "90s", "1h30m" or "2d 4h".

    The units are d, h, m and s, in either letter case. Blanks can stand between the parts.
    Anything else, and an empty text, is a ValueError.
    """
    raise NotImplementedError
