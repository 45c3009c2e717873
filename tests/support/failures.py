from contextlib import contextmanager

import pytest

from roger_contract.errors import RogerError


@contextmanager
def refused(code, *words):
    """The block fails with this code, and a message that has these words in it."""
    with pytest.raises(RogerError) as caught:
        yield caught
    assert caught.value.code == code, caught.value.message
    for word in words:
        assert word in caught.value.message


def error_of(answer):
    """The code of an HTTP answer that is an error."""
    return answer.json()["error"]["code"]
