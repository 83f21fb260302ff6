"""Counts the words of a file."""

import argparse
from collections import Counter
from pathlib import Path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    args = parser.parse_args()
    for word, count in Counter(args.file.read_text().split()).most_common():
        print(count, word)


if __name__ == "__main__":
    main()
