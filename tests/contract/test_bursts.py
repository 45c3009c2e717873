from roger_contract.bursts import Burst


def test_the_first_line_leaves_at_once_and_the_rest_together_in_order():
    written, later = [], []
    burst = Burst(written.append, later.append)
    for line in (b"1", b"2", b"3"):
        burst.write(line)
    assert (written, burst.size) == ([b"1"], 2)
    later.pop()()
    burst.write(b"4")
    later.pop()()
    assert (written, later, burst.size) == ([b"1", b"23", b"4"], [], 0)
