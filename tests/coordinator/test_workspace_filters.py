"""`--workspace`: a typo must not pass for a workspace in which nothing is going on."""

from tests.support.failures import refused


def listings(agent):
    return [
        lambda name: agent.tasks(workspace=name).tasks,
        lambda name: agent.search("deploy", workspace=name).messages,
        lambda name: agent.log(workspace=name).messages,
        lambda name: agent.log(workspace=name, after=0, wait=1).messages,
        lambda name: agent.board(workspace=name).sessions,
        lambda name: agent.peers(workspace=name).sessions,
    ]


def test_a_mistyped_workspace_is_an_error_that_names_the_nearest(fleet, alice):
    fleet.agent("carol", workspace="website")
    for listing in listings(alice):
        with refused("not_found", "There is no workspace called webiste. Did you mean website"):
            listing("webiste")
    done = fleet.host("a").roger("tasks", "--workspace", "zzz")
    assert (done.returncode, done.stdout, "no workspace called zzz" in done.stderr) == (1, "", True)


def test_a_workspace_that_everybody_has_left_is_only_empty(fleet, alice):
    fleet.agent("carol", workspace="website").leave()
    *others, peers = (listing("website") for listing in listings(alice))
    assert (others, [peer.live for peer in peers]) == ([[]] * 5, [False])
