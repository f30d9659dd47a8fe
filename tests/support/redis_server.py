"""A real redis-server on loopback, which a test can stop, freeze and start again."""

import signal
import socket
import subprocess
from contextlib import contextmanager, suppress

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry
from web import wait_for


class RedisServer:
    """Use it in a `with`. Further `options` are redis-server's, such as "--maxmemory", "2mb"."""

    def __init__(self, folder, *options, password=None, persistent=False, config=None):
        folder.mkdir(parents=True, exist_ok=True)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self._command = [
            *(
                "redis-server",
                *[config] * bool(config),
                "--bind",
                "127.0.0.1",
                "--port",
                str(self.port),
                "--dir",
                folder,
                "--save",
                "",
            ),
            *("--logfile", "redis.log", "--appendonly", "yes" if persistent else "no"),
            *(("--requirepass", password) if password else ()),
            *options,
        ]
        self.url = f"redis://{f':{password}@' if password else ''}127.0.0.1:{self.port}"
        self.client = redis.Redis("127.0.0.1", self.port, password=password, retry=Retry(NoBackoff(), 0))

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *details):
        self.client.close()
        self.stop(signal.SIGKILL)

    def start(self, *options):
        self.process = subprocess.Popen([*self._command, *options])
        wait_for(self._answers)

    def _answers(self):
        assert self.process.poll() is None, "redis-server did not start"
        with suppress(redis.ConnectionError):
            return self.client.ping()

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        self.process.wait()

    def freeze(self):
        self.process.send_signal(signal.SIGSTOP)

    def thaw(self):
        self.process.send_signal(signal.SIGCONT)


@contextmanager
def sentinel_service(folder, password):
    """A master, its replica and a sentinel that fails over quickly. Yields the store's URL and both servers."""
    quick = ("--masterauth", password, "--repl-diskless-sync-delay", "0")
    with (
        RedisServer(folder / "master", *quick, password=password) as master,
        RedisServer(
            folder / "replica", *quick, "--replicaof", "127.0.0.1", str(master.port), password=password
        ) as replica,
    ):
        wait_for(lambda: replica.client.info("replication")["master_link_status"] == "up")
        (config := folder / "sentinel.conf").write_text(
            f"sentinel monitor main 127.0.0.1 {master.port} 1\nsentinel auth-pass main {password}\n"
            "sentinel down-after-milliseconds main 1000\nsentinel failover-timeout main 3000\n"
        )
        with RedisServer(folder / "sentinel", "--sentinel", config=config) as sentinel:
            wait_for(
                lambda: any(
                    r.get("master-link-status") == "ok" for r in sentinel.client.sentinel_slaves("main")
                )
            )
            yield f"redis+sentinel://:{password}@127.0.0.1:{sentinel.port}/main/1", master, replica
