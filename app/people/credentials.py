"""Making passwords and tokens, and the hashes that are kept in their place."""

import hashlib
import secrets
import unicodedata

from argon2 import PasswordHasher
from argon2.exceptions import InvalidHashError, VerificationError

from watchline.events.errors import UsageError

SHORTEST_PASSWORD = 12
LONGEST_PASSWORD = 1000

_UNMISTAKABLE = "abcdefghjkmnpqrstuvwxyz23456789"
_HASHER = PasswordHasher()


def new_password() -> str:
    """A random password of 99 bits, in a form that can be read aloud and typed on a phone."""
    return "-".join("".join(secrets.choice(_UNMISTAKABLE) for _ in range(5)) for _ in range(4))


def new_secret() -> str:
    return secrets.token_hex(24)


def secret_hash(secret: str) -> str:
    """A fast hash, for random secrets only. They cannot be guessed, so their hash need not be slow."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def password_hash(password: str) -> str:
    if not SHORTEST_PASSWORD <= len(password) <= LONGEST_PASSWORD:
        raise UsageError(f"a password needs {SHORTEST_PASSWORD} to {LONGEST_PASSWORD:,} characters")
    return _HASHER.hash(_as_bytes(password))


def password_matches(hashed: str, password: str) -> bool:
    """Check a password. An empty `hashed` takes as long, so that timing does not reveal which names exist."""
    if not hashed:
        _HASHER.hash(_as_bytes(password))
        return False
    try:
        return _HASHER.verify(hashed, _as_bytes(password))
    except (VerificationError, InvalidHashError):
        return False


def _as_bytes(password: str) -> bytes:
    """The password, normalized, since keyboards differ in how they encode an accented letter."""
    return unicodedata.normalize("NFKC", password).encode(errors="replace")
