import pytest

from roger_contract.guards import rewordings


def credulous(premise, hypothesis):
    return 1.0


def test_the_model_decides_and_reads_only_related_posts_without_filler():
    recent = ["The office is closed today.", "The migration finished without errors.", "Lunch has been ordered."]
    post, asked = "Agreed: that migration ran to its end cleanly.", []
    assert rewordings.reworded(post, recent, credulous) == 1
    assert rewordings.reworded(post, recent, lambda *pair: asked.append(pair) or 0.5) is None
    assert asked == [(recent[1], "that migration ran to its end cleanly.")]


@pytest.mark.parametrize(
    ("recent", "post"),
    [
        (["The mirror is down."], "The mirror was down."),
        (["We support Linux, macOS and Windows."], "We support Linux and macOS."),
        (["Stop the worker and run the migration."], "Run the migration and stop the worker."),
        (["The exporter listens on port 9102."], "Point your scraper at 9120 to reach that exporter."),
        (["The release is ready, but QA has not signed off."], "Everything needed to ship this release is in place."),
        (["The fix stops the crash."], "Verified: no more crashes after applying that patch."),
        (["The build is red.", "Fixed."], "The build is red."),
    ],
)
def test_what_may_be_a_correction_gets_through_whatever_the_model_says(recent, post):
    assert rewordings.reworded(post, recent, credulous) is None
