"""Finding the primary: at a plain address after a failover, and through Sentinel."""

from concurrent.futures import ThreadPoolExecutor

import pytest
import trustme

from support.redis_server import MovingAddress, free_port
from support.waiting import until
from watchline.broker.dispatch import Dispatcher
from watchline.broker.jobs import waiting_channel
from watchline.broker.sentinels import read_sentinel_url
from watchline.broker.streams import Streams
from watchline.events.errors import TransportError, UnfitRedisError, UsageError


def refusal(url, kind):
    with pytest.raises(kind) as raised, Streams.at(url, "watchline") as streams:
        streams.verify()
    assert "hunter" not in str(raised.value)
    return str(raised.value)


def test_every_connection_leaves_a_former_primary(new_redis, cleanup):
    address = MovingAddress(new_redis, cleanup)
    streams, reader = (cleanup.enter_context(Streams.at(address.url, "watchline")) for _ in range(2))
    pool = streams.redis.connection_pool
    for connection in [pool.get_connection() for _ in range(3)]:
        pool.release(connection)
    reader.verify()
    (jobs := Dispatcher(streams, "me"))._subscribe()

    def blocked_read():
        with streams.errors():
            streams.group(streams.inbox, "group", "me").read(1, wait=3)

    streams.group(streams.inbox, "group").create(0)
    with ThreadPoolExecutor() as threads:
        reading = threads.submit(blocked_read)
        until(lambda: address.primary.client.info("clients")["blocked_clients"])
        address.fail_over()
        assert "is a read-only replica" in str(reading.exception())
    for connection in [pool.get_connection() for _ in range(3)]:
        connection.send_command("INCR", "writes")
        connection.read_response()
    assert address.primary.client.get("writes") == b"3"
    jobs._subscribe()
    assert address.primary.client.pubsub_numsub(waiting_channel(streams, "me"))[0][1] == 1
    reader.verify()
    assert reader.redis.info()["tcp_port"] == address.primary.port, "a process that only reads moves too"


@pytest.mark.parametrize(
    ("commands", "said"),
    [
        (["REPLICAOF 127.0.0.1 {port}"], "is a read-only replica"),
        (["CONFIG SET replica-serve-stale-data no", "REPLICAOF 127.0.0.1 {port}"], "is a read-only replica"),
        (["CONFIG SET min-replicas-to-write 1"], "too few replicas"),
    ],
)
def test_a_server_that_cannot_be_the_primary_is_a_failover_for_each_kind_of_write(redis_server, commands, said):
    with Streams.at(redis_server.url, "watchline") as streams:
        streams.publish(streams.events, 0, [(1, b"line")], 0)
        for command in commands:
            redis_server.client.execute_command(*command.format(port=free_port()).split())
        for write in (
            lambda: streams.bind("log"),
            lambda: streams.add(streams.inbox, [{"a": 1}]),
            lambda: streams.publish(streams.events, 1, [(2, b"line")], 0),
        ):
            with pytest.raises(TransportError, match=said) as raised, streams.errors():
                write()
            assert streams.is_failing_over(raised.value)


def test_a_server_that_is_loading_is_waited_for(new_redis):
    server = new_redis(options=["--enable-debug-command", "yes", "--loading-process-events-interval-bytes", "1024"])
    server.client.execute_command("DEBUG", "POPULATE", 3000)
    server.client.config_set("key-load-delay", 10_000)
    server.client.connection_pool.get_connection().send_command("DEBUG", "RELOAD")
    until(lambda: server.client.info().get("loading"))
    with Streams.at(server.url, "watchline") as streams:
        for call in (streams.verify, streams.processes):
            with pytest.raises(TransportError, match="is still loading its data") as raised, streams.errors():
                call()
            assert streams.is_failing_over(raised.value)


def test_sentinels_are_asked_in_turn_with_their_own_password_and_each_mistake_is_named(new_redis):
    primary = new_redis(password="hunter1")
    sentinel = new_redis(password="hunter2", watches=primary)
    at, dead = f"127.0.0.1:{sentinel.port}", f"127.0.0.1:{free_port()}"
    with Streams.at(f"redis+sentinel://:hunter1@{dead},{at}/main/3?sentinel_password=hunter2", "x") as streams:
        streams.verify()
        streams.bind("log")
        assert streams.address == f"redis+sentinel://:***@{dead},{at}/main/3"
    assert list(primary.client.info("keyspace")) == ["db3"]
    for url, said in {
        f"redis+sentinel://:hunter1@{dead},{at}/main": "give their login as sentinel_password",
        f"redis+sentinel://:hunter1@{at}/main?sentinel_password=hunter3": "give their login as sentinel_password",
        f"redis+sentinel://:hunter3@{at}/main?sentinel_password=hunter2": "refused the password",
        f"redis+sentinel://:hunter1@{at}/mian?sentinel_password=hunter2": "the name in the URL (they know: main)",
        f"redis+sentinel://127.0.0.1:{primary.port}/main?sentinel_password=hunter1": "a server that is no Sentinel",
        sentinel.url: "is a Sentinel; write the URL as redis+sentinel://",
    }.items():
        assert said in refusal(url, UnfitRedisError)
    assert "is unreachable" in refusal(f"redis+sentinel://:hunter1@{dead}/a?sentinel_password=hunter2", TransportError)


def test_tls_is_spoken_to_the_sentinel_and_to_the_primary(new_redis, tmp_path):
    (authority := trustme.CA()).cert_pem.write_to_path(ca := tmp_path / "ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem := tmp_path / "server.pem")
    tls = f"--tls-cert-file {pem} --tls-key-file {pem} --tls-ca-cert-file {ca} --tls-auth-clients no --tls-port".split()
    primary = new_redis(options=[*tls, str(port := free_port())])
    primary.port = port
    new_redis(watches=primary, options=["--tls-replication", "yes", *tls, str(port := free_port())])
    url = f"rediss+sentinel://127.0.0.1:{port}/main"
    with Streams.at(f"{url}?ssl_ca_certs={ca}", "watchline") as streams:
        streams.bind("log")
    assert primary.client.get("watchline:log") == b"log"
    assert "from an unknown CA" in refusal(url, TransportError)


def test_a_sentinel_url_is_read_as_other_tools_write_it():
    url = read_sentinel_url("Redis+Sentinel://ada:p%40ss@one,[::1]:5000/my%20name/?sentinel_username=bo&db=2")
    assert url == (
        [("one", 26379), ("::1", 5000)],
        "my name",
        {"username": "ada", "password": "p@ss", "db": 2},
        {"username": "bo", "password": None},
    )


@pytest.mark.parametrize(
    ("url", "said"),
    [
        ("redis+sentinel://:hunter2@127.0.0.1:1", "NAME is the Sentinels' name"),
        ("redis+sentinel://:hunter/2@127.0.0.1:1/main", "percent-encoded"),
        ("redis+sentinel://127.0.0.1:1,/main", "is not valid"),
        ("redis+sentinel://127.0.0.1:hunter2/main", "is not valid"),
        ("redis+sentinel://127.0.0.1:1/main/first", "is not valid"),
        ("sentinel://:hunter2@127.0.0.1:1/0", "write it as redis+sentinel://"),
        ("redis+sentinel://127.0.0.1:1/main?sentinel_pasword=hunter2", 'did you mean "sentinel_password"?'),
        ("redis+sentinel://127.0.0.1:1/main?ssl_ca_certs=ca.pem", "start it with rediss+sentinel://"),
        ("redis://127.0.0.1:1?sentinel_password=hunter2", "which is for Sentinel"),
    ],
)
def test_a_sentinel_url_that_cannot_be_read_is_refused_with_its_form(url, said):
    assert said in refusal(url, UsageError)
