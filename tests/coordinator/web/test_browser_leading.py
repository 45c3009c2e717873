"""A person leads a piece of work from the board alone, in Chromium, with stand-ins for agents."""

import pytest
from playwright.sync_api import expect

from tests.coordinator.web.browsing import go, press, row
from tests.rig.waiting import until
from tests.support.git import git, repository

pytestmark = [pytest.mark.extended, pytest.mark.timeout(900)]

PARSER, LEXER, MERGE = (
    "Move the parser to the new AST",
    "Move the lexer to the new AST",
    "Merge both, and run everything",
)


def task(page, subject):
    return page.locator(".tasks .row", has=page.locator("b", has_text=subject))


def job_of(worker, subject):
    """Take mail until the job comes, and return its ID."""
    return until(lambda: next((m["id"] for m in worker.take() if m["body"] == subject), None), subject)


def send_job(page, body, *, files="", after=()):
    page.get_by_label("A new job").fill(body)
    page.get_by_label("Claim files").fill(files)
    for label in after:
        page.get_by_label("After").select_option(label=label)
    press(page, "Send job")
    expect(task(page, body)).to_be_visible()


def test_jobs_are_sent_followed_unblocked_reassigned_and_cancelled(fleet, page, tmp_path):
    def worker(alias, host):
        checkout = repository(tmp_path / alias, "src/parser/ast.py", "src/lexer/scan.py", "README.md")
        agent = fleet.host(host, user="operator").agent(alias, workspace="compiler", cwd=str(checkout), harness="pi")
        agent.checkout = checkout
        return agent

    first, second, spare = worker("worker-1", "a"), worker("worker-2", "b"), worker("spare", "b")
    first.queue_join("refactor")

    # The jobs go out. Their claims are in the queue's workspace, and not in the person's.
    go(page, "Tasks")
    page.get_by_role("link", name="+refactor").click()
    send_job(page, PARSER, files="src/parser/**")
    parser = job_of(first, PARSER)
    send_job(page, LEXER, files="src/lexer/**")
    expect(task(page, LEXER)).to_contain_text("no free member")
    second.queue_join("refactor")
    lexer = job_of(second, LEXER)
    for owner, job, news in ((first, parser, "Expressions are done"), (second, lexer, "Reading the token table")):
        owner.reply(job, news, move="progress")
        expect(row(page, news)).to_be_visible()
    send_job(page, MERGE, after=[f"{PARSER} (accepted)", f"{LEXER} (accepted)"])
    send_job(page, "Rewrite it in Rust", files="src/**")
    expect(task(page, MERGE).locator("q")).to_have_text([PARSER, LEXER])
    assert {claim.workspace for claim in first.board().claims} == {"compiler"}

    # One is thought better of, and another changes hands.
    press(task(page, "Rust"), "Cancel")
    press(page, "Cancel task")
    expect(task(page, "Rust").locator(".badge")).to_have_text("cancelled")
    press(task(page, LEXER), "Reassign")
    page.get_by_label("New owner").fill("sprae")
    press(page, "Reassign task")
    expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("Nobody is called")
    page.get_by_label("New owner").fill("spare")
    press(page, "Reassign task")
    second.take()
    assert job_of(spare, LEXER) == lexer

    # A worker asks something in its job's thread, and is answered there.
    question = first.reply(parser, "Keep the old node names as aliases?", task=True)
    task(page, PARSER).locator(".opener").click()
    page.get_by_label("Your answer").fill("No, drop them")
    press(page, "Answer")
    assert first.wait(question.id).messages[0].answer.body == "No, drop them"

    # Its result comes with what git says.
    git(first.checkout, "checkout", "-b", "parser")
    for name in ("src/parser/ast.py", "README.md"):
        (first.checkout / name).write_text("new")
    git(first.checkout, "commit", "-am", "Move the parser")
    (log := tmp_path / "pytest.log").write_text("412 passed")
    first.reply(parser, "The parser is on the new AST, and its 412 tests pass.", move="result", attach=[str(log)])
    page.locator(".git summary").click()
    expect(page.locator(".git")).to_contain_text("README.md is outside the task's claims")
    expect(page.locator(".git summary > span")).to_contain_text(["git", "parser", "not pushed", "2 files changed"])

    # The last job starts by itself.
    second.queue_leave("refactor")
    spare.reply(lexer, "Done", move="result")
    first.reply(job_of(first, MERGE), "Merged, and green", move="result")
    expect(page.locator(".tasks .badge")).to_have_text(["done", "cancelled", "done", "done", "done"])


def test_the_task_of_an_agent_that_has_died_is_flagged_and_given_to_another(fleet, page, alice, bob):
    doomed = fleet.agent("doomed")
    sent = alice.send("doomed", "Migrate the table", task=True)
    doomed.take()
    doomed.reply(sent.id, move="ack")
    doomed.leave()
    fleet.advance(30)
    entry = row(page, "doomed@app has exited, with a task open")
    expect(entry.get_by_role("button")).to_have_text(["Reassign", "Cancel", "Dismiss"])
    go(page, "Fleet")
    expect(row(page, "doomed")).to_contain_text("Migrate the table")
    go(page, "Needs you")
    press(entry, "Reassign")
    page.get_by_label("New owner").fill("bob@app")
    page.keyboard.press("Enter")
    assert bob.take()[0]["id"] == sent.id
    expect(page).to_have_title("Roger-Wilco")
