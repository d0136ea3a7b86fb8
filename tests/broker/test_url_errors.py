"""What is said of a Redis URL that does not fit its server."""

import ssl
from datetime import UTC, datetime

import pytest
import redis
import trustme

from support.redis_server import free_port
from watchline.broker import streams as streams_module
from watchline.broker.streams import Streams
from watchline.broker.url_errors import tls_mistake
from watchline.events.errors import TransportError, UsageError


@pytest.fixture
def tls_server(new_redis, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    authority, stranger = trustme.CA(), trustme.CA()
    authority.cert_pem.write_to_path("ca.pem")
    stranger.cert_pem.write_to_path("other-ca.pem")
    for name, issued in {
        "good.pem": authority.issue_cert("127.0.0.1"),
        "elsewhere.pem": authority.issue_cert("redis.example"),
        "expired.pem": authority.issue_cert("127.0.0.1", not_after=datetime(2020, 1, 1, tzinfo=UTC)),
        "stranger.pem": stranger.issue_cert("127.0.0.1"),
    }.items():
        issued.private_key_and_cert_chain_pem.write_to_path(name)
    (tmp_path / "empty.pem").write_text("nothing")

    def start(pem="good.pem", clients="no"):
        options = f"--tls-port {(port := free_port())} --tls-cert-file {pem} --tls-key-file {pem}"
        options += f" --tls-ca-cert-file ca.pem --tls-auth-clients {clients}"
        new_redis(password="hunter2", options=options.split())
        return f":hunter2@127.0.0.1:{port}"

    return start


def refusal(url, kind=TransportError):
    with pytest.raises(kind) as raised, Streams.at(url, "watchline") as streams:
        streams.verify()
    assert "hunter2" not in str(raised.value)
    return str(raised.value)


@pytest.mark.parametrize(
    ("pem", "query", "said"),
    [
        ("good.pem", "", "from an unknown CA; name that CA's file with ssl_ca_certs="),
        ("good.pem", "ssl_ca_certs=other-ca.pem", "from an unknown CA"),
        ("good.pem", "ssl_ca_certs=hunter2.pem", "the file that ssl_ca_certs names is missing"),
        ("good.pem", "ssl_ca_certs=empty.pem", "the file that ssl_ca_certs names holds no certificate"),
        ("good.pem", "ssl_ca_certs=ca.pem&ssl_certfile=gone.pem", "the file that ssl_certfile names is missing"),
        ("good.pem", "ssl_ca_certs=ca.pem&ssl_certfile=ca.pem", "are not a certificate and its key"),
        ("elsewhere.pem", "ssl_ca_certs=ca.pem", "its certificate is for another name"),
        ("expired.pem", "ssl_ca_certs=ca.pem", "certificate has expired"),
    ],
)
def test_a_certificate_or_file_at_fault_is_named(tls_server, pem, query, said):
    message = refusal(f"rediss://{tls_server(pem)}/0?{query}")
    assert said in message
    assert "unreachable" not in message


def test_a_server_that_wants_tls_or_a_client_certificate_gets_the_fix_named(tls_server):
    server = tls_server(clients="yes")
    url = f"rediss://{server}/0?ssl_ca_certs=ca.pem"
    for _ in range(10):  # Its alert races with its hanging up.
        assert "start the URL with rediss://" in refusal(f"redis://{server}/0")
        assert "add ssl_certfile=FILE" in refusal(url)
        assert "refused the client certificate" in refusal(f"{url}&ssl_certfile=stranger.pem")
    with Streams.at(f"{url}&ssl_certfile=good.pem", "watchline") as streams:
        streams.verify()


def test_tls_to_a_plain_port_names_the_other_scheme(redis_server, monkeypatch):
    monkeypatch.setattr(streams_module, "ANSWER_SECONDS", 0.3)
    assert "redis://" in refusal(redis_server.url.replace("redis:", "rediss:")).partition(";")[2]


def test_an_outage_is_not_blamed_on_tls(redis_server):
    assert refusal(f"rediss://127.0.0.1:{free_port()}").endswith("; start it or correct the URL")
    with Streams.at(redis_server.url, "watchline") as streams:
        streams.verify()
        with pytest.raises(TransportError, match=r"start it or correct the URL$"), streams.errors():
            raise redis.ConnectionError("Connection closed by server.")
    (error := redis.ConnectionError()).__context__ = ssl.SSLEOFError()
    assert tls_mistake({}, error) is None


@pytest.mark.parametrize(
    ("url", "said"),
    [
        ("rediss://:hunter2@127.0.0.1?ssl_ca_cert=ca.pem", 'option "ssl_ca_cert"; did you mean "ssl_ca_certs"?'),
        ("redis://:hunter2@127.0.0.1?ssl_ca_certs=ca.pem", "ssl_ca_certs, which needs TLS; start it with rediss://"),
        ("rediss://:hunter2@127.0.0.1?ssl_keyfile=key.pem", "add ssl_certfile=FILE"),
        ("redis://127.0.0.1?password=a&hunter2=b", "has an unknown option"),
    ],
)
def test_an_option_that_does_not_fit_is_named_unless_it_may_be_a_secret(url, said):
    assert said in refusal(url, UsageError)
