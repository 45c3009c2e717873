import pytest

from roger_contract.guards import handouts


@pytest.mark.parametrize(
    "post",
    [
        "@ann @bob fix the parser",
        "Hey @ann, @bob: please investigate flaky test_login.",
        "CI is red. @ann or @bob, could one of you look into it?",
        "Can @ann/@bob deploy 1.4?",
        "Please update the changelog, @ann and @bob.",
    ],
)
def test_one_request_to_two(post):
    assert handouts.asked_together(post) == ["ann", "bob"]


@pytest.mark.parametrize(
    "post",
    [
        "@ann fix the parser, and @bob write the docs",
        "@ann fix the parser, cc @bob @cy",
        "@ann please review what @bob and @cy wrote",
        "@ann @bob build is green",
        "@ann @bob fix landed in 9c1e7d2",
        "@ann @bob what do you think?",
        "@ann @bob please both review the plan",
        "@ann @bob please update your branches",
        "@ann and @bob will fix the parser",
        "Thanks, @ann and @bob. Run the tests, @cy.",
        "Write `@ann @bob fix the parser` to see it",
    ],
)
def test_other_posts_ask_nobody_together(post):
    assert handouts.asked_together(post) == []
