"""Pseudonyms and encryption under the secret key of a private corpus.

The strings that are passed to `derive_bytes` must never change: every pseudonym and every encrypted
record depends on them.
"""

import hmac
import secrets
from base64 import b64decode, b64encode
from contextlib import suppress
from dataclasses import dataclass

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

SECRET_BYTES = 32
_NONCE_BYTES = 12
_KEY_NAME_DIGITS = 16
_PSEUDONYM_DIGITS = 14
# A pseudonym starts with letters, so that spreadsheets do not parse it as a number.
_PREFIXES_BY_KIND = {"speaker": "spk", "session": "ses", "site": "site"}
PSEUDONYM_PATTERN = f"(?:spk|ses)_[0-9a-f]{{{_PSEUDONYM_DIGITS}}}"
SITE_CODE_PATTERN = f"site_[0-9a-f]{{{_PSEUDONYM_DIGITS}}}"


@dataclass(frozen=True, repr=False)
class CorpusKey:
    """The secret key of a private corpus, and the keys that it replaced."""

    secret: bytes
    previous: tuple[CorpusKey, ...] = ()  # used only for decryption

    def derive_bytes(self, purpose: str) -> bytes:
        """Return the HMAC-SHA256 of `purpose` under the secret."""
        return hmac.digest(self.secret, purpose.encode(), "sha256")

    @property
    def name(self) -> str:
        """Return the key's public identifier."""
        return self.derive_bytes("name").hex()[:_KEY_NAME_DIGITS]

    @property
    def names(self) -> set[str]:
        """Return the names of this key and of its previous keys."""
        return {key.name for key in (self, *self.previous)}

    def pseudonymize(self, kind: str, original_id: str) -> str:
        """Return the pseudonym of `original_id`, whose `kind` is "speaker", "session" or "site"."""
        digest = self.derive_bytes(f"pseudonym {kind} {original_id}")
        return f"{_PREFIXES_BY_KIND[kind]}_{digest.hex()[:_PSEUDONYM_DIGITS]}"

    def encrypt(self, plaintext: bytes) -> str:
        """Encrypt `plaintext` with AES-GCM, and return the nonce and the ciphertext in base64."""
        nonce = secrets.token_bytes(_NONCE_BYTES)
        ciphertext = AESGCM(self.derive_bytes("encryption")).encrypt(nonce, plaintext, None)
        return b64encode(nonce + ciphertext).decode()

    def decrypt(self, text: str) -> bytes | None:
        """Return the plaintext, or None if `text` is corrupt or needs a key that this one lacks."""
        for key in (self, *self.previous):
            with suppress(InvalidTag, ValueError):
                payload = b64decode(text)
                cipher = AESGCM(key.derive_bytes("encryption"))
                return cipher.decrypt(payload[:_NONCE_BYTES], payload[_NONCE_BYTES:], None)
        return None

    def add_previous_key(self, other: CorpusKey) -> CorpusKey:
        """Return this key, with `other` and its previous keys added to the previous keys."""
        keys = {key.name: CorpusKey(key.secret) for key in (*self.previous, other, *other.previous)}
        keys.pop(self.name, None)
        return CorpusKey(self.secret, tuple(keys.values()))


def generate_key() -> CorpusKey:
    """Return a new random key."""
    return CorpusKey(secrets.token_bytes(SECRET_BYTES))
