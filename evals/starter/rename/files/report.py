"""Sums for the tax office."""

from tax import calc


def tax_owed(nets: list[int]) -> int:
    return sum(map(calc, nets))
