import resource

from unique import unique

resource.setrlimit(resource.RLIMIT_CPU, (3, 3))
assert unique(["b", "A", "a", "B", "c"]) == ["b", "A", "c"]
lines = [f"line {number}" for number in range(300_000)]
assert unique(lines + lines) == lines
