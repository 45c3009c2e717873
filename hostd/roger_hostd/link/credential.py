"""The host's credential, which a rotation replaces while the daemon runs."""

import logging
from collections.abc import Callable
from contextlib import suppress

from roger_contract.errors import RogerError
from roger_contract.settings import HostSettings

log = logging.getLogger(__name__)


class Credential:
    def __init__(self, settings: HostSettings, reread: Callable[[], HostSettings] | None) -> None:
        self._settings, self._reread = settings, reread
        self.value = settings.credential

    def replace(self, refused: str) -> bool:
        """Take a newer credential from the config, and return whether there is one to try.

        A rotation writes the config before it withdraws the old credential.
        """
        if self.value == refused and self._reread:
            with suppress(RogerError):
                self._adopt(self._reread())
        return self.value != refused

    def _adopt(self, stored: HostSettings) -> None:
        # If the config has become another host's or another fleet's, its secret is not for this link.
        ours = (stored.host_id, stored.coordinator_url) == (self._settings.host_id, self._settings.coordinator_url)
        if ours and stored.credential != self.value:
            self.value = stored.credential
            log.info("took up a new credential")
