"""Splits a list into pages, which are numbered from 1."""


def page_count(items: int, per_page: int) -> int:
    return items // per_page


def page(items: list[str], number: int, per_page: int) -> list[str]:
    start = number * per_page
    return items[start : start + per_page]
