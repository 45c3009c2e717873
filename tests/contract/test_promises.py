import pytest

from roger_contract.guards import promises


@pytest.mark.parametrize(
    "issue",
    [
        *("bd-a1b2", "`bd-a1b2.3`", "#123", "(#7)", "acme/web#123", "PROJ-42", "`K8S-7`"),
        "https://forge.invalid/acme/web/issues/123",
        "https://forge.invalid/acme/web/-/merge_requests/9",
        "https://tracker.invalid/browse/PROJ-42",
        "https://bugs.invalid/show_bug.cgi?id=5",
        "step #2 of #123",
    ],
)
def test_an_issue_is_cited(issue):
    assert promises.cites_tracker(f"I'll take {issue}.")


@pytest.mark.parametrize(
    "other",
    [
        *("UTF-8", "SHA-256", "ISO-8601", "GPL-3.0", "worker-2", "lambd-a1b2", "#dev", "#000", "#12ab34"),
        *("step #2", "Build #1932", "my #1 priority", "https://forge.invalid/acme/web/issues"),
    ],
)
def test_what_only_looks_like_an_issue_is_not(other):
    assert not promises.cites_tracker(f"I'll look at {other}.")
