from pages import page, page_count

assert [page_count(items, 3) for items in (0, 1, 3, 4, 6)] == [0, 1, 1, 2, 2]
assert [page(list("abcd"), number, 3) for number in (1, 2, 3)] == [list("abc"), ["d"], []]
