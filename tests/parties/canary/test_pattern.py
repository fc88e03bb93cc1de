import itertools
import re
from collections import Counter

import numpy as np
import pytest

from parties.canary.owner import plant
from parties.canary.pattern import Pattern, to_text


@pytest.mark.parametrize(
    "text", [r"\d{2}", r"\(\d\) [a-c]{2}", r"[\dx]-\.", r"[-a]é[α-γ]", r"[a\]-]{2}", r"\+[0-1]"]
)
def test_a_pattern_means_what_the_regular_expression_does(text):
    pattern = Pattern.parse(text)
    letters = sorted({*"".join(pattern.alphabets), *"\\d]-"})
    first = "".join(alphabet[0] for alphabet in pattern.alphabets)
    for place, letter in itertools.product(range(len(first)), letters):
        string = first[:place] + letter + first[place + 1 :]
        assert pattern.fits(string) == bool(re.fullmatch(text, string))
    every = list(map(to_text, pattern.every()))
    assert every == list(map("".join, itertools.product(*pattern.alphabets)))


@pytest.mark.parametrize(
    "text",
    ["", "abc", r"\d+", r"\w", "[^a]", "[z-a]", r"[a-\d]", "[a-z", r"\d{65}", r"\d{1,2}", "[ -￮]"],
)
def test_other_expressions_are_refused(text):
    with pytest.raises(ValueError, match=r"understood|nothing to guess|backwards|at most"):
        Pattern.parse(text)


def test_neighbours_are_distinct_and_differ_in_one_to_four_free_places():
    pattern, secret = Pattern.parse(r"\d{4}-\d{5}"), "2812-65017"
    found = list(map(to_text, pattern.neighbours(secret, 20_000, np.random.default_rng(0))))
    assert len(set(found)) == len(found)
    assert all(map(pattern.fits, found))
    distances = Counter(sum(map(str.__ne__, secret, each)) for each in found)
    assert set(distances) == {1, 2, 3, 4}
    assert distances[1] == 81


@pytest.mark.parametrize("text", ["one two\nthree four", "没有空格的句子" * 30, ""])
def test_planting_keeps_the_text_and_every_canary_whole(text):
    planted = plant(text, ["pin 12"] * 7 + ["pin 34"] * 3, np.random.default_rng(0))
    assert len(re.findall(r"(?<= )pin 12(?=\s)", planted)) == 7
    assert len(re.findall(r"(?<= )pin 34(?=\s)", planted)) == 3
    rest = re.sub(r"pin \d\d", "", planted)
    assert rest.split() == text.split() or "".join(rest.split()) == text
