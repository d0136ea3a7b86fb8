"""The subjects that make a claim HIGH risk, whatever its claimant says."""

import re
from collections.abc import Iterable

from watchline.features.claims.events import ClaimSubmitted, ClaimType

_WORDS = {
    "authentication": (
        r"o?auth[nz]?|(?:un|re)?authenticat\w*|(?:log|sign) ?(?:ins?|on|out)|sign ?ups?"
        r"|pass(?:word|phrase|key)s?|passwd"
        r"|credentials?|jwts?|sso|saml|oidc|openid|ldap|mfa|2 ?fa|t?otp|two factor|webauthn|bearer|api ?keys?"
        r"|(?:access|refresh|session|api|reset) tokens?|session (?:cookies?|ids?|fixation)|user sessions?"
    ),
    "authorisation": r"(?:un)?authori[sz]\w*|permissions?|privileges?|rbac|acls?|access control|(?:admin|user) roles?",
    "payments": (
        r"pay(?:ments?|outs?|pal|roll|wall)?|billing|invoic\w+|refund\w*|stripe|(?:credit|debit) cards?|card numbers?"
        r"|(?<!git )(?<!actions )checkout|iban|pci|charge(?:s|d|backs?)?|wallets?"
    ),
    "personal data": (
        r"pii|gdpr|ccpa|hipaa|privacy|ssns?|passports?|date of birth|(?:ano|pseudo)nymi[sz]\w+"
        r"|(?:personal(?:ly identifiable)?|user|customer|patient|medical) (?:data|details|info\w*|records?)"
        r"|(?:email|home|postal) address(?:es)?|phone numbers?"
    ),
    "security": (
        r"(?:in)?secur(?:e|ely|ity)|vulnerab\w+|exploit\w*|cve|cwe|ghsa|xss|[cx]srf|ssrf|xxe|rce|sqli|cors|csp|tls|ssl"
        r"|(?<!dependency )injections?|(?:path|directory) traversal|(?:en|de)crypt\w*|[bs]?crypto?|cryptograph\w+"
        r"|secrets?|saniti[sz]\w+|certificates?|private keys?|hmac|buffer overflows?|cross site|denial of service"
    ),
    "deletion": (
        r"delet\w+|purg\w+|wip(?:e[sd]?|ing)|eras\w+|destroy\w*|rm rf"
        r"|(?:drop|remov|truncat)\w* (?:\w+ ){0,2}(?:tables?|columns?|databases?|accounts?|users|records|rows|data)"
    ),
}
_SUBJECTS = {subject: re.compile(rf"\b(?:{words})\b") for subject, words in _WORDS.items()}
_BY_TYPE: dict[ClaimType, str] = {
    "CODE_DELETED": "deletion",
    "SECURITY_CHECKED": "security",
    "SECURITY_FINDING_RESOLVED": "security",
}
_INSIDE_A_NAME = re.compile(r"(?<=[a-z])(?=[A-Z0-9])|(?<=[A-Z])(?=[A-Z][a-z]{2}|[0-9])")


def subject_of(text: str) -> str:
    """Such as `payments ("refund")`, or empty. Whole words only, so an author is not authentication."""
    for spelling in (text, _INSIDE_A_NAME.sub(" ", text)):
        words = re.sub(r"[\W_]+", " ", spelling).lower()
        for subject, pattern in _SUBJECTS.items():
            if found := pattern.search(words):
                return f'{subject} ("{found[0][:60]}")'
    return ""


def why_high(claim: ClaimSubmitted, paths: Iterable[str]) -> str:
    """Empty if nothing raises the claim's risk."""
    if subject := subject_of(claim.description):
        return f"the description touches {subject}"
    if subject := _BY_TYPE.get(claim.claim_type, ""):
        return f"a {claim.claim_type} claim is about {subject}"
    return next((f"{path} touches {subject}" for path in paths if (subject := subject_of(path))), "")
