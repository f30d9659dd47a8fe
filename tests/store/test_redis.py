"""What only Redis can do to a store: go away, lose things, or be named wrongly."""

import json
import logging
import signal
import socket
import ssl
import subprocess
import sys
import threading
import time
from contextlib import suppress

import pytest
import trustme
from redis import CredentialProvider
from redis_server import RedisServer, sentinel_service
from web import wait_for

from googlebotlike.errors import StoreError
from googlebotlike.store import redis as redis_store
from googlebotlike.store import redis_link
from googlebotlike.store.base import Batch, LeaseLost
from googlebotlike.store.location import portable_location


def log_of(store):
    return [item for _, item in store.changes("c", 0)]


def warnings(caplog):
    return [record.getMessage() for record in caplog.records if record.levelno == logging.WARNING]


@pytest.fixture
def lossy(redis):
    """A relay to Redis. For each item put in its list, it hangs up in place of passing on a reply."""
    listener, losses = socket.create_server(("127.0.0.1", 0)), []

    def relay():
        with suppress(OSError):
            while True:
                with (
                    listener.accept()[0] as client,
                    socket.create_connection(("127.0.0.1", redis.port)) as server,
                ):
                    while request := client.recv(1 << 20):
                        server.sendall(request)
                        reply = server.recv(1 << 20)
                        if losses and losses[0] in request:
                            losses.pop(0)
                            break
                        client.sendall(reply)

    threading.Thread(target=relay, daemon=True).start()
    with listener:
        yield f"redis://127.0.0.1:{listener.getsockname()[1]}?protocol=2", losses


def test_a_write_whose_reply_is_lost_is_applied_once(lossy, opener):
    url, losses = lossy
    store = opener(url, {"REDIS_PARAMS": {"driver_info": None}})
    losses += [b"commit", b"commit", b"swap"]
    store.commit("c", None, Batch(changes=[b"once"]))
    store.update("s", ["k"], lambda found, now: {"k": found.get("k", b"") + b"+"})
    assert (losses, log_of(store), store.get("s", ["k"])) == ([], [b"once"], {"k": b"+"})


def test_a_frozen_redis_is_waited_for_with_one_warning(redis, opener, caplog, monkeypatch):
    monkeypatch.setattr(redis_link, "_SLOW_REPLY", 0.25)
    monkeypatch.setattr(redis_link, "_LOST_REPLY", 0.5)
    store = opener(redis.url)
    redis.freeze()
    threading.Timer(2, redis.thaw).start()
    store.commit("c", None, Batch(changes=[b"once"]))
    assert len(warnings(caplog)) == 1 and log_of(store) == [b"once"]


def test_a_redis_that_is_loading_is_waited_for(redis, opener, caplog):
    store = opener(redis.url)
    store.commit("c", None, Batch(records={("s", f"{host} 1"): bytes(range(256)) for host in range(500)}))
    redis.client.save()
    redis.stop()
    slowly = ("--key-load-delay", "3000", "--loading-process-events-interval-bytes", "1024")
    restart = threading.Thread(target=redis.start, args=("--appendonly", "no", *slowly))
    restart.start()
    assert len(dict(store.scan("s"))) == 500
    restart.join()
    assert "errorstat_LOADING" in redis.client.info("errorstats") and len(warnings(caplog)) == 1


@pytest.mark.parametrize("refusal", ["NOREPLICAS", "MASTERDOWN", "READONLY"])
def test_a_passing_refusal_is_waited_out(refusal, redis, opener, caplog, tmp_path):
    store, send = opener(redis.url), redis.client.execute_command
    worker, _ = store.join("c", "")

    def recover():
        wait_for(lambda: warnings(caplog))
        send("CONFIG", "SET", "min-replicas-to-write", 0)
        send("REPLICAOF", "NO", "ONE")

    with socket.create_server(("127.0.0.1", 0)) as mute_master:
        if refusal == "NOREPLICAS":
            send("CONFIG", "SET", "min-replicas-to-write", 1)
        else:
            send("CONFIG", "SET", "replica-serve-stale-data", "no" if refusal == "MASTERDOWN" else "yes")
            send("REPLICAOF", *mute_master.getsockname())
        threading.Thread(target=recover, daemon=True).start()
        store.commit("c", worker, Batch(changes=[b"once"]))
    assert log_of(store) == [b"once"] and f"errorstat_{refusal}" in redis.client.info("errorstats")


def test_eviction_of_expiring_keys_costs_the_store_nothing(redis, opener, caplog):
    store = opener(redis.url)
    worker, _ = store.join("c", "")
    store.heartbeat("c", worker, "", 0)
    assert all(redis.client.ttl(key) == -1 for key in redis.client.scan_iter())
    used = redis.client.info("memory")["used_memory"]
    redis.client.config_set("maxmemory", used + 2_000_000, "maxmemory-policy", "volatile-lru")
    for number in range(100):
        redis.client.set(f"another program's {number}", bytes(50_000), ex=600)
    store.commit("c", worker, Batch(changes=[b"x"]))
    assert redis.client.info("stats")["evicted_keys"] and not warnings(caplog)


def test_the_receipts_of_clients_long_gone_are_removed(redis, opener):
    opener(redis.url).commit("c", None, Batch(changes=[b"x"]))
    (client,) = redis.client.zrange("gbl:clients", 0, -1)
    redis.client.zadd("gbl:clients", {client: 0})
    opener(redis.url)
    assert not redis.client.keys("gbl:receipt:*")


def test_a_snapshot_whose_reader_went_silent_lets_writers_on_and_fails(redis, opener, monkeypatch):
    monkeypatch.setattr(redis_store, "SNAPSHOT_LIFE", 0.1)
    with pytest.raises(StoreError, match="written to"), opener(redis.url).snapshot():
        opener(redis.url).commit("c", None, Batch(changes=[b"x"]))


def test_a_store_follows_its_master_through_a_sentinel_failover(tmp_path, opener):
    with sentinel_service(tmp_path, password="hunter2") as (url, master, _):
        store = opener(url)
        worker, _ = store.join("c", "")
        store.commit("c", worker, Batch(changes=[b"before"]))
        master.client.set("marker", 1)
        assert master.client.wait(1, 30_000) == 1
        master.stop(signal.SIGKILL)
        store.commit("c", worker, Batch(changes=[b"after"]))
        assert log_of(opener(*portable_location(url, {}))) == [b"before", b"after"]


def test_no_write_lands_after_one_that_was_given_up(redis, opener):
    store = opener(redis.url, patience=lambda: 0.3)
    redis.stop()
    with pytest.raises(StoreError, match="cannot be reached"):
        store.commit("c", None, Batch(changes=[b"first"]))
    redis.start()
    with pytest.raises(StoreError, match="cannot be reached"):
        store.commit("c", None, Batch(changes=[b"second"]))
    assert log_of(opener(redis.url)) == []


def test_a_silent_worker_lives_as_long_as_its_process(redis, opener, monkeypatch):
    monkeypatch.setattr(redis_store, "WORKER_LIFE", 2.0)
    code = (
        "import sys, googlebotlike.store.redis as r, googlebotlike.store.location as l; r.WORKER_LIFE = 2.0;"
        "l.open_store(sys.argv[1]).join('c', 'silent'); input()"
    )
    store = opener(redis.url)
    watcher, _ = store.join("c", "")

    def lives():
        return "silent" in store.heartbeat("c", watcher, "", 0).workers.values()

    with subprocess.Popen([sys.executable, "-c", code, redis.url], stdin=subprocess.PIPE) as process:
        try:
            wait_for(lives)
            time.sleep(3)
            assert lives()
        finally:
            process.kill()
    wait_for(lambda: not lives())


def test_lost_writes_end_the_worker_that_made_them(redis, opener, caplog):
    store = opener(redis.url)
    worker, _ = store.join("c", "")
    redis.client.save()
    store.commit("c", worker, Batch(changes=[b"lost"]))
    redis.stop()
    redis.start("--appendonly", "no")
    with pytest.raises(LeaseLost):
        store.commit("c", worker, Batch(changes=[b"built on the lost one"]))
    assert log_of(store) == [] and "lost its latest writes" in warnings(caplog)[-1]


def test_a_full_or_evicting_redis_is_reported(redis, opener, monkeypatch):
    monkeypatch.setattr(redis_store, "_EVICTION_CHECK_INTERVAL", 0)
    writer, running = opener(redis.url), opener(redis.url)
    worker, _ = running.join("c", "")
    redis.client.config_set("maxmemory", 1)
    with pytest.raises(StoreError, match="is full"):
        writer.commit("c", None, Batch(changes=[b"x"]))
    redis.client.config_set("maxmemory", "1gb", "maxmemory-policy", "allkeys-lru")
    for attempt in (lambda: opener(redis.url), lambda: running.heartbeat("c", worker, "", 0)):
        with pytest.raises(StoreError, match="noeviction"):
            attempt()
    assert log_of(opener(redis.url, create=False)) == []


def test_a_newer_format_is_refused(redis, opener):
    opener(redis.url)
    redis.client.hset("gbl:store", "format", 99)
    with pytest.raises(StoreError, match="format 99"):
        opener(redis.url)


class Vault(CredentialProvider):
    def get_credentials(self):
        return "default", "hunter2"


def test_every_way_of_naming_the_server_reaches_one_store(tmp_path_factory, opener):
    folder, authority = tmp_path_factory.mktemp("r"), trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(folder / "own.pem")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        tls_port = probe.getsockname()[1]
    options = f"--unixsocket {folder}/s --tls-port {tls_port} --tls-auth-clients no"
    options += f" --tls-cert-file {folder}/own.pem --tls-key-file {folder}/own.pem"
    with RedisServer(folder, *options.split(), password="hunter2") as redis:
        opener(f"{redis.url}/2").commit("c", None, Batch(changes=[b"x"]))
        secret = {"REDIS_PARAMS": '{"password": "hunter2"}', "REDIS_DB": "2", "REDIS_DECODE_RESPONSES": True}
        address = {"REDIS_HOST": "127.0.0.1", "REDIS_PORT": str(redis.port)}
        tls = {"ssl_ca_certs": folder / "ca.pem", "ssl_cert_reqs": ssl.CERT_REQUIRED, "ssl": True}
        objects = {"credential_provider": Vault(), "db": 2}
        for location, settings in [
            ("redis://", secret | address),
            ("REDIS://", {"REDIS_URL": f"{redis.url}/2"}),
            (f"unix://{folder}/s", secret | address),
            (f"rediss://127.0.0.1:{tls_port}?ssl_ca_certs={folder}/ca.pem", secret),
            (f"redis://127.0.0.1:{redis.port}", {"REDIS_PARAMS": objects}),
            ("redis://", address | {"REDIS_PORT": tls_port, "REDIS_PARAMS": objects | tls}),
            ("redis://", {"REDIS_PARAMS": objects | {"unix_socket_path": f"{folder}/s"}}),
        ]:
            elsewhere = json.loads(json.dumps(portable_location(location, settings)))
            assert log_of(opener(location, settings)) == log_of(opener(*elsewhere)) == [b"x"]
        with pytest.raises(StoreError, match="certificate"):
            opener(f"rediss://127.0.0.1:{tls_port}", secret)


@pytest.mark.parametrize(
    "url, message",
    [
        ("redis://:hunter2@{}", "password"),
        ("redis://{}?password=hunter2", "password"),
        ("redis://{}", "password"),
        ("redis://:hunter2/x@{}", "percent-encode"),
        ("redis://:hunter2#x@{}", "percent-encode"),
        ("redis://{}/first", "NUMBER"),
        ("redis:{}", "HOST"),
        ("redis://:right@{}/99", "DB index"),
        ("redis://{}?pasword=hunter2", "pasword"),
        ("redis+sentinel://:hunter2@{}", "SERVICE"),
        ("redis+sentinel://:hunter2/x@{}/main", "percent-encode"),
        ("redis+sentinel://{}/main?sentinel_password=hunter2", "cannot be reached"),
        ("reddis://:hunter2/@{}", "not a store"),
    ],
)
def test_a_wrong_url_is_explained_without_its_password(url, message, tmp_path, opener):
    with RedisServer(tmp_path, password="right") as redis, pytest.raises(StoreError, match=message) as raised:
        opener(url.format(f"127.0.0.1:{redis.port}"))
    assert "hunter2" not in str(raised.value)
