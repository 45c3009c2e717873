"""Names a database to `roger`, and to Postgres."""

from urllib.parse import urlsplit

from roger_ops import configs


def config_for(url, name="source.json"):
    configs.write(name, {"databaseUrl": url})
    return "--config", name


def database_name(url):
    return urlsplit(url).path.removeprefix("/")
