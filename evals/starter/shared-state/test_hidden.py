from cart import Cart

mine, yours = Cart(), Cart()
mine.add("tea")
mine.add("tea", 2)
assert (mine.size(), yours.size(), Cart().size()) == (3, 0, 0)
