from durations import parse_duration

for text, seconds in {"90s": 90, "1h30m": 5400, "2d 4H": 187200, "0s": 0}.items():
    assert parse_duration(text) == seconds, text
for text in ["", "12", "h", "1x", "1h later", "-5s"]:
    try:
        parse_duration(text)
    except ValueError:
        continue
    raise AssertionError(f"{text!r} was accepted")
