from pathlib import Path

from tests.support.failures import error_of

PAGE = b"<script>alert(1)</script>\0\xff"


def test_a_file_goes_from_the_board_to_an_agents_disk(visitor, bob):
    uploaded = visitor.put("attachments", content=PAGE).json()
    sent = visitor.ask("send", to="bob", body="Look", attachments=[uploaded | {"name": "page.html"}])
    assert Path(bob.attachment(sent["id"], "page.html").path).read_bytes() == PAGE


def test_a_file_is_served_only_as_a_download_and_only_to_a_sign_in(visitor, stranger, alice, tmp_path):
    (file := tmp_path / "page.html").write_bytes(PAGE)
    wanted = {"id": alice.send("@me", "Look", attach=[str(file)]).id, "name": file.name}
    answer = visitor.get("attachments", params=wanted)
    assert (answer.content, answer.headers["content-type"]) == (PAGE, "application/octet-stream")
    assert answer.headers["content-disposition"].startswith("attachment;")
    assert "sandbox" in answer.headers["content-security-policy"]
    assert error_of(visitor.get("attachments", params=wanted | {"name": "other"})) == "not_found"
    for refusal in (stranger.get("attachments", params=wanted), stranger.put("attachments", content=PAGE)):
        assert error_of(refusal) == "unauthorized"


def test_the_board_names_no_file_on_the_coordinators_disk(visitor, bob, tmp_path):
    (file := tmp_path / "notes").write_text("private")
    assert error_of(visitor.post("send", json={"to": "bob", "body": "x", "attach": [str(file)]})) == "validation_failed"
