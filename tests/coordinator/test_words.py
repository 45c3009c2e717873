"""What a typed word finds, and that the index never hides it."""

import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from roger_coordinator.search import words

ID = "0192ab34-56cd-7e01-8f23-45673fa2b1c0"
COMMIT = "9c1e7d2f00b1a6c3d4e5f60718293a4b5c6d7e8f"
FOUND = [
    ("first line\nthe second has a zebra.", "ZEBRA"),
    ("the cache is stale", "stale, cache"),
    ("请检查数据库迁移脚本", "数据库"),
    ("请检查数据库迁移脚本", "库"),
    ("用Python写的parser坏了", "parser"),
    ("データベースの移行が終わりました", "移行"),
    ("ﾃﾞｰﾀﾍﾞｰｽ", "データベース"),
    ("กรุณาตรวจสอบฐานข้อมูลด้วย", "ฐานข้อมูล"),
    ("서울에서 배포를 마쳤습니다", "배포"),
    (unicodedata.normalize("NFD", "서울에서 배포를"), "배포"),
    (unicodedata.normalize("NFD", "Le café est prêt"), "CAFÉ pret"),
    ("Straße Łódź İstanbul", "STRASSE lodz istanbul"),
    ("ΟΔΌΣ Ошибка", "οδος ОШИБКА"),
    ("यह किताब है", "किताब"),
    ("كِتَاب جديد", "كتاب"),
    ("call try_parse_expr(x)", "parse_expr"),
    ("call parse_expr(x)", "parse_expr() expr"),
    ("call `tryParseExpr`", "parseExpr tryparseexpr expr"),
    ("an HTTPServer on github", "server GitHub"),
    ("see /work/src/parser/ast.py:42", "./src/parser/ast.py ast.py parser *.py ast.py:42"),
    ("fixes [PROJ-42].", "proj-42"),
    ("at 9c1e7d2f00b1a6c3d4e5f60718293a4b5c6d7e8f", "9c1e 9c1e7d 9C1E7D2 9c1e7d2f00b1"),
    (f"see {ID}", f"3fa2b1c0 {ID} 0192ab34"),
    ("see 3fa2b1c0", ID),
    ("fixed in 9c1e7d2.", COMMIT),
    (f"at {COMMIT}", COMMIT),
    ("fixed in 12345678", "12345678" + COMMIT[8:]),
    ("tagged V1.2.3", "1.2.3 v1.2.3 1.2 v1"),
    ("needs apprise==1.9", "v1.9"),
    ("C++ -> 100% done 🎉 --force", "c++ -> % 🎉 --force"),
    ("it doesn\u2019t", "doesn't"),
    ("x" * 5000, "x" * 5000),
]
MISSED = [
    ("a category", "cat"),
    ("the cache", "cache stale"),
    ("PROJ-421 and proj 42", "PROJ-42"),
    ("last.py and ast.pyc", "ast.py"),
    ("parse the expr", "parse_expr"),
    ("数据和据库", "数据库"),
    ("パス", "バス"),
    ("यह किताब है", "कि"),
    ("port 80801234", "8080"),
    ("at 9c1e7d2f00", "9c1e7d3"),
    ("at 9c1e7d2e and 9c1e7d", COMMIT),
    ("v11.2.3 and dev1.2.3", "1.2.3"),
    ("C and C#", "C++"),
    ("anything", "%"),
    ("anything", "any*"),
    ("one", "one | two"),
    ("one", "one -two"),
]


def is_indexed_for(text, terms):
    held = {key for chunk in text.split() for key in words.keys_of(chunk)}
    return all(keys & held for term in terms for keys in term.keys())  # noqa: SIM118


def test_words_are_found_as_people_type_them():
    for text, typed in FOUND:
        terms = words.terms_of(typed)
        assert words.has_all(text, terms), (text, typed)
        assert is_indexed_for(text, terms), (text, typed)


def test_part_of_a_word_is_no_match_and_nothing_is_syntax():
    for text, typed in MISSED:
        assert not words.has_all(text, words.terms_of(typed)), (text, typed)


@given(st.text("abfAB19_-./ 数据한ก\u0e31é\u0301\u00b4ßि🎉", max_size=24) | st.text(max_size=12), st.data())
def test_the_index_holds_whatever_matches(text, data):
    start = data.draw(st.integers(0, len(text)))
    terms = words.terms_of(text[start : data.draw(st.integers(start, len(text)))])
    assert words.has_all(text, words.terms_of(text))
    if words.has_all(text, terms):
        assert is_indexed_for(text, terms)
        words.excerpt(text, terms)


@pytest.mark.parametrize(
    ("filler", "word"), [("haystack needles\n", " needle "), ("甲乙丙丁", "数据库"), ("e\u0301\ufb01-", "needle-")]
)
def test_the_excerpt_is_one_short_line_around_the_match(filler, word):
    shown = words.excerpt(filler * 900 + word + filler * 900, words.terms_of(word))
    assert 30 < shown.index(word) < 60
    assert len(shown) <= 162
    assert shown[0] == shown[-1] == "…"
    assert "\n" not in shown
