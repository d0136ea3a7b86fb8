"""A private Dovecot on loopback. Any user name logs in with the one password, and has a Maildir of its own."""

import atexit
import grp
import os
import pwd
import shutil
import socket
import subprocess
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path

import trustme

from support.redis_server import free_port
from support.waiting import missing, until

_CONFIG = """
base_dir = {root}/run
state_dir = {root}/state
log_path = {root}/log
protocols = imap
listen = 127.0.0.1
default_internal_user = {user}
default_login_user = {user}
default_internal_group = {group}
first_valid_uid = 1
mail_fsync = never
auth_failure_delay = 0
auth_username_chars =
service anvil {{
  chroot =
  unix_listener anvil-auth-penalty {{
    mode = 0
  }}
}}
service imap-login {{
  chroot =
  inet_listener imap {{
    port = {port}
  }}
  inet_listener imaps {{
    port = {tls_port}
  }}
}}
ssl_cert = <{root}/server.pem
ssl_key = <{root}/server.pem
mail_location = maildir:~/Maildir:INDEX=MEMORY
passdb {{
  driver = static
  args = password={password} nodelay=y
}}
userdb {{
  driver = static
  args = uid={uid} gid={gid} home={root}/homes/%u
}}
"""


class Dovecot:
    def __init__(self, password):
        program = shutil.which("dovecot", path=f"{os.environ.get('PATH', '')}:/usr/sbin")
        if not program or not Path("/usr/lib/dovecot/imap").exists():
            missing("needs Dovecot 2.3: `sudo apt-get install dovecot-imapd`")
        if not (version := subprocess.check_output([program, "--version"], text=True)).startswith("2.3."):
            missing(f"needs Dovecot 2.3, whose settings differ from those of {version.strip()}")
        # Dovecot serves no mail as root. And pytest's folders are too private, and too deep for a socket.
        self._owner = owner = pwd.getpwuid(os.getuid()) if os.getuid() else pwd.getpwnam("nobody")
        self.root = Path(tempfile.mkdtemp(prefix="dovecot-"))
        self.port, self.tls_port = free_port(), free_port()
        authority = trustme.CA()
        self.authority = self.root / "authority.pem"
        authority.cert_pem.write_to_path(self.authority)
        authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(self.root / "server.pem")
        names = {"user": owner.pw_name, "group": grp.getgrgid(owner.pw_gid).gr_name, "password": password}
        numbers = {"uid": owner.pw_uid, "gid": owner.pw_gid, "port": self.port, "tls_port": self.tls_port}
        (config := self.root / "conf").write_text(_CONFIG.format(root=self.root, **names, **numbers))
        (self.root / "homes").mkdir()
        self.give(self.root, *self.root.iterdir())
        account = {} if os.getuid() else {"user": owner.pw_uid, "group": owner.pw_gid, "extra_groups": []}
        self._process = subprocess.Popen([program, "-F", "-c", config], cwd=self.root, **account)
        atexit.register(self._stop)
        until(self._answers, "dovecot")

    def give(self, *paths):
        for path in paths if not os.getuid() else ():
            os.chown(path, self._owner.pw_uid, self._owner.pw_gid)

    def maildir(self, user):
        home = self.root / "homes" / user
        for folder in (home, home / "Maildir", *(home / "Maildir" / name for name in ("new", "cur", "tmp"))):
            folder.mkdir()
            self.give(folder)
        return home / "Maildir"

    def _answers(self):
        assert self._process.poll() is None, "dovecot exited"
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
            return True
        return False

    def _stop(self):
        self._process.terminate()
        self._process.wait()
        shutil.rmtree(self.root, ignore_errors=True)


dovecot = cache(Dovecot)
"""One for all the tests of a process."""
