"""Sums for the tax office."""

from tax import tax_on


def tax_owed(nets: list[int]) -> int:
    return sum(map(tax_on, nets))
