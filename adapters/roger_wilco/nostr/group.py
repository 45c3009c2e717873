"""What the bridge knows of one linked room: its group, and who has which key. No I/O."""

from roger_contract.models.nostr import BridgedRoom, Speaker
from roger_wilco.nostr.events import Signer


class Group:
    def __init__(self, room: BridgedRoom, secret: bytes) -> None:
        self.link, self.room, self.relay, self.id, self.invite = room.id, room.room, room.relay, room.group, room.invite
        self.coordinator, self._secret = room.coordinator, secret
        self.members = {self.key_of(member): member for member in room.members}
        self.guest_keys = sorted(member.key for member in room.members if member.key)

    def signer(self, speaker: Speaker) -> Signer:
        assert speaker.role, "a guest signs for itself"
        return Signer(self._secret, speaker.role)

    def key_of(self, speaker: Speaker) -> str:
        return speaker.key or self.signer(speaker).key

    def mention(self, member: Speaker) -> str:
        """Write the shortest mention that fits only this member."""
        namesakes = sum(alias_of(other) == alias_of(member) for other in self.members.values())
        return f"@{alias_of(member) if namesakes == 1 else member.name}"


def alias_of(speaker: Speaker) -> str:
    return speaker.name.partition("@")[0]
