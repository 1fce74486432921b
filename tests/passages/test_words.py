import json

import pytest

from tasks.rules.words import places, plain, words

SENTENCE = 'Zürich said "yes" & left.\nThe end/start'


@pytest.mark.parametrize(
    "reshaped",
    [
        SENTENCE.upper(),
        json.dumps(SENTENCE),
        json.dumps(json.dumps(SENTENCE)),
        json.dumps(SENTENCE).replace("/", "\\/"),
        "> **Zu\u0308rich** _said_ “yes” — left…\r\n> [The end](https://example.org/a) `start`",
        '<p class="lead">Z&uuml;rich said <b>&quot;yes&quot;</b> &amp; left.<br/>The&nbsp;end/start</p>',
        json.dumps('<a href="/x">Zürich</a> said yes, left. The end start'),
        "<Zürich said yes left the end start>",
    ],
)
def test_the_same_words_in_another_shape(reshaped):
    assert b" ".join(words(reshaped)).decode() == "zürich said yes left the end start"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("倉庫のAPIを、テスト", "倉 庫 の api を テ ス ト"),
        (json.dumps("𠮷野家 😀 ok"), "𠮷 野 家 ok"),
        ("हिन्दी में लिखा", "हिन्दी में लिखा"),
        ("안녕 하세요", "안녕 하세요"),
        ("ที่นี่", "ที่ นี่"),
        ("STRASSE Straße", "strasse strasse"),
        ("\\ud800 half &#99999999999; pair", "half pair"),
        ("stray \u0345 mark", "stray \u03b9 mark"),
    ],
)
def test_scripts(text, expected):
    assert b" ".join(words(text)).decode() == expected
    shown = plain(text)
    assert [shown[start:end].casefold() for start, end in places(shown)] == expected.split()


@pytest.mark.parametrize("marks", ["\u0301\u0316", "\u0301\uff9e"])
def test_a_pile_of_marks_is_cut_before_it_is_sorted(marks):
    assert plain(f"x{marks * 5_000} next") == plain(f"x{marks * 15} next")
