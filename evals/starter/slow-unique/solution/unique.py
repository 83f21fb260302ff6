"""Removes repeats."""


def unique(lines: list[str]) -> list[str]:
    """Keeps the first of the lines that differ only in letter case, in their order."""
    kept: dict[str, str] = {}
    for line in lines:
        kept.setdefault(line.lower(), line)
    return list(kept.values())
