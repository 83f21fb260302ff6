"""The lines of an invoice."""

import tax


def tax_line(net: int) -> str:
    return f"Tax: {tax.tax_on(net)}"
