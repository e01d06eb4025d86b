"""Fetches pinned packages with each registry's own client, and runs none of their code."""

import io
import json
import re
import subprocess
import tarfile
from collections.abc import Callable, Iterable, Iterator
from importlib import import_module
from pathlib import Path
from typing import Literal, NamedTuple

from corpora import BUILD, Record

CACHE = BUILD / "recipes" / "packaged"
Files = Iterator[tuple[str, bytes]]


class Source(NamedTuple):
    name: str
    family: str
    use: Literal["learning", "testing"]
    read: Callable[[], Iterable[Record]]
    most: int = 1000


def output_of(*command: str | Path) -> bytes:
    return subprocess.run(command, cwd=CACHE, check=True, stdout=subprocess.PIPE).stdout


def members(archive: tarfile.TarFile, pattern: str) -> Files:
    with archive:
        for member in archive:
            wanted = member.isfile() and re.search(pattern, member.name)
            if wanted and (file := archive.extractfile(member)):
                yield member.name.split("/", 1)[1], file.read()


def sdist(name: str, version: str, pattern: str) -> Files:
    file = CACHE / f"{name}-{version}.tar.gz"
    if not file.exists():
        # `pip download` would run the build backend, so this borrows pip's finder and session.
        pip = import_module("pip._internal.commands").create_command("download")
        options, _ = pip.parse_args(["--no-binary", ":all:"])
        with pip.main_context():
            session = pip.get_default_session(options)
            # Only its texts are read, so it may be for any Python.
            finder = pip._build_package_finder(options, session, ignore_requires_python=True)
            found = finder.find_all_candidates(name)
            links = [each.link for each in found if str(each.version) == version]
            if not links:
                raise SystemExit(f"pip finds no sdist of {name} {version}")
            reply = session.get(links[0].url_without_fragment)
            reply.raise_for_status()
            file.write_bytes(reply.content)
    return members(tarfile.open(file), pattern)


def debian(name: str, version: str, pattern: str) -> Files:
    files = f"{name}_{version}_*.deb"
    if not any(CACHE.glob(files)):
        output_of("apt-get", "-qq", "download", f"{name}={version}")
    content = output_of("dpkg-deb", "--fsys-tarfile", min(CACHE.glob(files)))
    return members(tarfile.open(fileobj=io.BytesIO(content)), pattern)


def conda(name: str, version: str) -> Path:
    """Unpacked in micromamba's own cache, since bench/ needs the 500 MB of nltk_data too."""
    caches = json.loads(output_of("micromamba", "info", "--json"))["package cache"]

    def unpacked() -> list[Path]:
        marker = f"{name}-{version}-*/info/repodata_record.json"
        places = ("", "*/*/conda-forge/*/")  # The layouts of older and newer micromamba.
        return [f for cache in caches for at in places for f in Path(cache).glob(at + marker)]

    if not unpacked():
        create = ("micromamba", "create", "-qy", "--no-deps", "--download-only")
        output_of(*create, "-p", CACHE / "conda", "-c", "conda-forge", f"{name}={version}")
    return min(unpacked()).parent.parent


def nltk_corpus(name: str) -> Path:
    return conda("nltk_data", "2022.05.27") / "lib/nltk_data/corpora" / name
