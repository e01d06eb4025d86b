"""The paper's detector in NLTK and scikit-learn. It shares no code with cled."""

import re
import string
import unicodedata
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

import nltk
from sklearn.ensemble import RandomForestClassifier

TAGS = ("ADP", "NUM", "VERB", "DET", "PRON", "NOUN", "PRT", "ADV")
FOUR_CONSONANTS = re.compile(r"[b-df-hj-np-tv-zB-DF-HJ-NP-TV-Z]{4}")
TRIPLE = re.compile(r"(.)\1\1", re.DOTALL)
TAGGER = nltk.tag.PerceptronTagger()  # Loaded once; nltk.pos_tag would load it for every text.


def share(part: int, whole: int) -> float:
    return part / whole if whole else 0.0


def has_inner_capital(word: str) -> bool:
    return any(
        before.isalpha() and unicodedata.category(letter) == "Lu"
        for before, letter in pairwise(word)
    )


def is_punctuation(character: str) -> bool:
    return character in string.punctuation or unicodedata.category(character).startswith("P")


def character_features(text: str) -> dict[str, float]:
    words = text.split()
    return {
        "uppercase_middle": share(sum(map(has_inner_capital, words)), len(words)),
        "four_or_more_consonants": share(
            sum(bool(FOUR_CONSONANTS.search(w)) for w in words), len(words)
        ),
        "three_or_more_eq_chars": share(sum(bool(TRIPLE.search(w)) for w in words), len(words)),
        "punctuation_mark": share(sum(map(is_punctuation, text)), len(text)),
        "digit": share(sum(map(str.isdecimal, text)), len(text)),
        "blank": share(sum(map(str.isspace, text)), len(text)),
        "vowel": share(sum(map(text.count, "aeiouAEIOU")), len(text)),
        "words_density": share(len(words), sum(map(len, words))),
    }


def features(text: str) -> list[float]:
    tagged = TAGGER.tag(nltk.word_tokenize(text))
    tags = Counter(nltk.map_tag("en-ptb", "universal", tag) for _, tag in tagged)
    return [*character_features(text).values(), *(share(tags[tag], len(tagged)) for tag in TAGS)]


class Detector:
    def __init__(self, texts: Sequence[str], labels: Sequence[int]) -> None:
        self.forest = RandomForestClassifier(
            n_estimators=50,
            max_depth=10,
            max_features="sqrt",
            min_samples_leaf=2,
            min_samples_split=10,
            random_state=0,
        ).fit([features(text) for text in texts], labels)

    def scores(self, texts: Sequence[str]) -> list[float]:
        return list(self.forest.predict_proba([features(text) for text in texts])[:, 1])
