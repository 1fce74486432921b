"""The secret key in the data folder, and beside it the keys that it has replaced."""

import json
import os
import secrets
import tempfile
from pathlib import Path


def previous_path(path: Path) -> Path:
    return path.with_name(f"{path.name}.previous")


def previous_keys(path: Path) -> list[str]:
    """The newest first. Raises OSError or ValueError if their file cannot be read."""
    try:
        keys = json.loads(previous_path(path).read_text())
    except FileNotFoundError:
        return []
    if not isinstance(keys, list) or not all(key and isinstance(key, str) for key in keys):
        raise ValueError("it is not a list of keys")
    return keys


def all_keys(path: Path) -> list[str]:
    """The current one first. Read in the reverse of the order that `replace_key` writes in, so that none is missed."""
    if not (current := path.read_text().strip()):
        raise ValueError("it is empty")
    return [current, *previous_keys(path)]


def replace_key(path: Path) -> None:
    """The old key is kept before it is replaced, so a crash at any point loses none."""
    _write(previous_path(path), json.dumps(list(dict.fromkeys(all_keys(path)))), like=path)
    _write(path, secrets.token_hex(32), like=path)


def _write(path: Path, text: str, like: Path) -> None:
    """Whole or not at all, and readable only by the owner of `like`, even if root runs the command."""
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        draft = Path(folder, "draft")
        draft.touch(mode=0o600)
        with draft.open("w") as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        if (owner := like.stat()).st_uid != draft.stat().st_uid:
            os.chown(draft, owner.st_uid, owner.st_gid)
        draft.replace(path)
    if os.name == "posix":  # The new name must reach the disk before anything is encrypted under the key.
        directory = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(directory)
        finally:
            os.close(directory)
