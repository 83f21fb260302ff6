"""Removes repeats."""


def unique(lines: list[str]) -> list[str]:
    """Keeps the first of the lines that differ only in letter case, in their order."""
    kept: list[str] = []
    for line in lines:
        if line.lower() not in [other.lower() for other in kept]:
            kept.append(line)
    return kept
