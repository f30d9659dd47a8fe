"""Installs the applications, and cuts this process off from every network but loopback."""

import os
import socket
import subprocess
import sys

# php-cgi and nginx-light meet the applications' need for a web server, which would else bring in Apache.
PACKAGES = """iproute2 nginx-light php-apcu php-cgi php-cli php-mysql php-sqlite3 mariadb-client
    mariadb-server-core dokuwiki mediawiki wordpress wordpress-theme-twentytwentyone""".split()

# Debian starts no service while policy-rc.d answers 101.
_INSTALL = """
policy=/usr/sbin/policy-rc.d
if [ ! -e $policy ]; then
    trap 'rm $policy' EXIT
    trap 'exit 1' INT TERM
    printf '#!/bin/sh\\nexit 101\\n' >$policy
    chmod +x $policy
fi
apt-get update -qq
DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@" >/dev/null
"""


def prepare() -> None:
    os.environ["PATH"] += ":/usr/sbin"
    if not is_isolated():
        _install()
        os.execvp("unshare", ["unshare", "-rn", sys.executable, *sys.orig_argv[1:]])
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)


def is_isolated() -> bool:
    """Whether no interface but loopback has a route. Some kernels put idle tunnels in every namespace."""
    with open("/proc/net/route") as routes:
        routed = {line.split()[0] for line in list(routes)[1:]}
    return routed <= {"lo"} and all(name == "lo" or _is_down(name) for _, name in socket.if_nameindex())


def _is_down(interface: str) -> bool:
    return not subprocess.run(
        ["ip", "-o", "link", "show", "up", "dev", interface], capture_output=True
    ).stdout


def version_of(package: str) -> str:
    """Empty if it is not installed."""
    query = ["dpkg-query", "--show", "--showformat=${db:Status-Status} ${Version}", package]
    status, _, version = subprocess.run(query, capture_output=True, text=True).stdout.partition(" ")
    return version if status == "installed" else ""


def _install() -> None:
    if missing := [package for package in PACKAGES if not version_of(package)]:
        print("Installing", *missing, file=sys.stderr)
        as_root = [] if os.getuid() == 0 else ["sudo"]
        subprocess.run([*as_root, "sh", "-ec", _INSTALL, "sh", *missing], check=True)
