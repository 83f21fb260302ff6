"""Counts the words of a file."""

import argparse
from collections import Counter
from pathlib import Path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--top", type=int)
    parser.add_argument("--ignore-case", action="store_true")
    args = parser.parse_args()
    text = args.file.read_text()
    words = (text.lower() if args.ignore_case else text).split()
    for word, count in Counter(words).most_common(args.top):
        print(count, word)


if __name__ == "__main__":
    main()
