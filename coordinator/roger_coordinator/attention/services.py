"""Sends a notification to an outside service, through Apprise. No other module imports it, or sees a service's URL."""

import hashlib
import logging
import re
from dataclasses import dataclass, field
from typing import Any

from roger_contract.errors import RogerError
from roger_contract.notification_text import Text
from roger_coordinator.attention.channels import LEASE_SECONDS, NO_HOST, Offer

_TIMEOUT_SECONDS = LEASE_SECONDS / 2
_STATUS = re.compile(r"error=([1-5]\d\d)\b")


@dataclass
class Service:
    offer: Offer
    _apprise: Any = field(repr=False)

    def send(self, text: Text) -> str | None:
        """Send a notification, and block meanwhile. Returns why it failed, in words that cannot hold the URL."""
        try:
            with self._apprise.notify(text.body, text.title, body_format="text", timeout=_TIMEOUT_SECONDS) as result:
                if result:
                    return None
                said = " ".join(entry.message for entry in result.logs())
        except Exception as error:
            return f"Apprise failed with {type(error).__name__}"
        if status := _STATUS.search(said):
            return f"it answered with HTTP {status[1]}"
        return "it could not be reached, or refused the notification"


def load(urls: dict[str, list[str]]) -> list[Service]:
    """Make a service of each user's URLs. Raises if Apprise cannot use one."""
    if not urls:
        return []
    import apprise  # it takes half a second, and most fleets do without

    for name in ("apprise", "urllib3"):  # their warnings quote URLs
        logger = logging.getLogger(name)
        logger.propagate, logger.handlers = False, [logging.NullHandler()]
    asset = apprise.AppriseAsset(
        app_id="Roger-Wilco",
        app_desc="Roger-Wilco",
        app_url="",
        image_url_mask="",
        image_url_logo="",
        interpret_emojis=False,
    )
    services = {}
    for user, listed in urls.items():
        for number, url in enumerate(listed, 1):
            if not (plugin := apprise.Apprise.instantiate(url, asset=asset)):
                raise RogerError(
                    "bad_config",
                    f"notifyUrls: Apprise cannot use URL number {number}{f' of {user}' if user else ''}. "
                    "Write one such as ntfys://ntfy.sh/TOPIC, and try it with `apprise --dry-run -vv URL`.",
                )
            name = hashlib.sha256(f"{user} {url}".encode()).hexdigest()[:32]
            offer = Offer(user, name, NO_HOST, str(plugin.service_name))
            services[name] = Service(offer, apprise.Apprise(plugin, asset=asset))
    return list(services.values())
