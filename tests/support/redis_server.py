"""A real redis-server on loopback, which a test can stop, freeze and start again."""

import signal
import socket
import subprocess
from contextlib import suppress

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry
from web import wait_for


class RedisServer:
    """Use it in a `with`. Further `options` are redis-server's, such as "--maxmemory", "2mb"."""

    def __init__(self, folder, *options, password=None, persistent=False):
        folder.mkdir(parents=True, exist_ok=True)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self._command = [
            *("redis-server", "--bind", "127.0.0.1", "--port", str(self.port), "--dir", folder, "--save", ""),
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
