"""A private nginx on loopback, which speaks TLS in front of the web app."""

import shutil
import socket
import subprocess
from contextlib import contextmanager

import trustme

from support.redis_server import free_port
from support.waiting import missing, until

_CONFIGURATION = """
daemon off;
master_process off;
pid nginx.pid;
events {{}}
http {{
    access_log access.log;
    {temporary}
    server {{
        listen 127.0.0.1:{port} ssl;
        ssl_certificate server.pem;
        ssl_certificate_key server.pem;
        {location}
    }}
}}
"""


@contextmanager
def tls_proxy(folder, host, location):
    """Gives its port."""
    if not (nginx := shutil.which("nginx") or shutil.which("/usr/sbin/nginx")):
        missing("needs nginx: `sudo apt-get install nginx`")
    folder.mkdir()
    trustme.CA().issue_cert(host).private_key_and_cert_chain_pem.write_to_path(folder / "server.pem")
    temporary = " ".join(f"{kind}_temp_path {kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    port = free_port()
    (folder / "nginx.conf").write_text(_CONFIGURATION.format(port=port, temporary=temporary, location=location))

    def is_listening():
        assert process.poll() is None, (folder / "error.log").read_text()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen([nginx, "-p", folder, "-c", "nginx.conf", "-e", "error.log"]) as process:
        try:
            until(is_listening, "nginx")
            yield port
        finally:
            process.terminate()
