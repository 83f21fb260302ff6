"""Sales tax, in cents."""


def tax_on(net: int) -> int:
    return net * 19 // 100


def calc_gross(net: int) -> int:
    return net + tax_on(net)
