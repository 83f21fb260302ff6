"""Sales tax, in cents."""


def calc(net: int) -> int:
    return net * 19 // 100


def calc_gross(net: int) -> int:
    return net + calc(net)
