import unittest

from leap import is_leap


class Rules(unittest.TestCase):
    def test_years(self) -> None:
        leaps = [year for year in (1900, 2000, 2022, 2023, 2024) if is_leap(year)]
        self.assertEqual(leaps, [2000, 2024])
