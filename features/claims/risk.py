"""The subjects that make a claim HIGH risk, whatever its claimant says."""

import re
from collections.abc import Iterable

from watchline.features.claims.events import ClaimSubmitted, ClaimType

# Each subject has two patterns. The first must match whole words. The second may match inside a longer word,
# as "auth" does in `userauth.py`. A short acronym counts only at either end: "lossless" is not about SSL.
_VOCABULARY = {
    "authentication": (
        r"(?:log|sign) (?:ins?|on|out)|logon|signon|sign ups?|(?:sso|mfa|2 ?fa|t?otp)\w*|\w*(?:mfa|2fa|otp)",
        r"auth(?!or|entic(?:ity)?\b)|login(?!g\b|fo\b|it\b|dex|put)|logout(?!put)|(?<!de)(?<!as)sign(?:in(?!g)|out|up)"
        r"|pass(?:word|phrase|key|wd)|credential|jwt|saml|oidc|openid|ldap|two ?factor|bearer|api ?keys?\b"
        r"|(?:access|refresh|session|api|reset) ?token(?!i[sz])|session ?(?:cookie|ids?\b|fixation)|user ?session",
    ),
    "authorisation": (
        r"acl\w*|\w*acls?",
        r"authori[sz]|permission|privilege|rbac(?!k)|access ?control|(?:admin|user) ?role",
    ),
    "payments": (
        r"pay|iban|pci|charge[sd]?",
        r"pay(?:ment|out|pal|roll|wall)|billing|invoic|refund|stripe(?![ds]\b)|(?:credit|debit) ?card|card ?number"
        r"|(?<!git)(?<!git )(?<!actions )checkout(?!put)|chargeback|wallet",
    ),
    "personal data": (
        r"pii\w*|\w*pii|ssns?",
        r"gdpr|ccpa|hipaa|privacy|passport|date ?of ?birth|(?:ano|pseudo)nymi[sz]|(?:email|home|postal) ?address"
        r"|(?:personal(?:ly identifiable)?|user|customer|patient|medical) ?(?:data(?!base)|details|info|record)"
        r"|phone ?number",
    ),
    "security": (
        r"cve|cwe|ghsa|xxe|rce|sqli|csp|(?:ssl|tls|cors)\w*|\w*(?:ssl|tls)",
        r"secur(?:e|ity)|vulnerab|exploit|xss|[cxs]srf|(?<!dependency)(?<!dependency )injection|crypt(?!ic)"
        r"|(?:path|directory) ?traversal|secret(?!ar)|saniti[sz]|certificate|private ?key|hmac(?!hine|ro)"
        r"|buffer ?overflow|cross ?site|denial of service",
    ),
    "deletion": (
        r"wip(?:e\w*|ing)|eras\w+|rm ?rf|(?:drop|remov|truncat)(?:e|\w* (?:\w+ ){0,2})?"
        r"(?:tables?|columns?|databases?|accounts?|users|records|rows|data)",
        r"delet|purg|destroy",
    ),
}
_SUBJECTS = {subject: re.compile(rf"\b(?:{words})\b|{parts}") for subject, (words, parts) in _VOCABULARY.items()}
_BY_TYPE: dict[ClaimType, str] = {
    "CODE_DELETED": "deletion",
    "SECURITY_CHECKED": "security",
    "SECURITY_FINDING_RESOLVED": "security",
}
_INSIDE_A_NAME = re.compile(r"(?<=[a-z])(?=[A-Z0-9])|(?<=[A-Z])(?=[A-Z][a-z]{2}|[0-9])")


def subject_of(text: str) -> str:
    """The text's risky subject and the word that shows it, as in `payments ("refund")`. Empty if there is none."""
    for spelling in (_INSIDE_A_NAME.sub(" ", text), text):
        words = re.sub(r"[\W_]+", " ", spelling).lower()
        for subject, pattern in _SUBJECTS.items():
            if found := pattern.search(words):
                before, after = words[: found.start()].rpartition(" ")[2], words[found.end() :].partition(" ")[0]
                return f'{subject} ("{(before + found[0] + after)[:60]}")'
    return ""


def why_high(claim: ClaimSubmitted, paths: Iterable[str]) -> str:
    """Why the claim is HIGH risk, or empty if nothing makes it so."""
    if subject := subject_of(claim.description):
        return f"the description touches {subject}"
    if subject := _BY_TYPE.get(claim.claim_type, ""):
        return f"a {claim.claim_type} claim is about {subject}"
    return next((f"{path} touches {subject}" for path in paths if (subject := subject_of(path))), "")
