"""A risky word is found however a name runs it together with others."""

import json

import pytest

from support.repository import Repository, claim
from watchline.features.claims.risk import subject_of

RISKY = {
    "authentication": "userauth authutils basicauth oauth2client loginform userlogin resetpassword jwtutil .htpasswd "
    "accesstoken signupview ssoclient usermfa USERAUTH",
    "authorisation": "userpermissions accesscontrol aclrules preauthorize adminroles",
    "payments": "paymentservice stripeclient creditcard autobilling checkoutflow",
    "personal data": "userdata gdprexport piifilter phonenumbers",
    "security": "sslcontext openssl mtls csrftoken websecurity secretstore filecrypto privatekey sqlinjection",
    "deletion": "deleteuser softdelete autopurge droptable removeaccount wipeall",
}
PLAIN = (
    "author coauthors authority authentic processor lossless oracle hotpath payload cataloging BlogIndex DialogInput "
    "loginfo logoutput signing designinput secretary cryptic striped dropdown sqlite colorbackground searchmachine"
)


@pytest.mark.parametrize("subject", RISKY)
def test_a_risky_word_counts_inside_a_longer_name(subject):
    found = {name: subject_of(f"src/{name}.py").partition(" (")[0] for name in RISKY[subject].split()}
    assert found == dict.fromkeys(found, subject)


def test_a_word_that_only_has_the_same_letters_does_not_count():
    assert [name for name in PLAIN.split() if subject_of(f"src/{name}.py")] == []


def test_a_claim_about_such_a_file_waits_for_a_review(project, tmp_path):
    commit = (repo := Repository(tmp_path / "repo")).commit({"userauth.py": "def check(a):\n    return a == 1\n"})
    file = project.write("claim.json", json.dumps(claim("CODE_ADDED", "Added check()", commit_sha=commit)))
    [found] = project.call("claims", "submit", file, "--repo", repo.path, "--json").json
    assert (found["final_status"], found["risk_level"]) == ("NEEDS_REVIEW", "HIGH")
    assert 'authentication ("userauth")' in found["policy_reason"]
