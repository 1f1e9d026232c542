"""One suite for both sandboxes, as root and as an ordinary user. It aims only at what it made itself."""

import os
import socket
import subprocess
import uuid

import pytest
from machine import need, new_mark


def snapshot(folder):
    return {
        path: (path.is_file() and path.read_bytes(), os.listxattr(path), path.stat().st_mode, path.stat().st_ctime_ns)
        for path in (folder, *folder.rglob("*"))
    }


async def test_only_the_configured_folders_can_be_read(box):
    done = await box.run('cat "$READ_ONLY/file" "$1/file"; ls "$1"; ln -s "$1/file" link; cat link', box.outside)
    assert done.stdout == "in shelf\n"


async def test_the_home_of_the_host_is_hidden(own_box, monkeypatch):
    monkeypatch.setenv("HOME", str(own_box.outside))
    done = await own_box.run('cat ~/file "$1/file"; [ ~ = "$PWD" ] && echo own', own_box.outside)
    assert done.stdout == "own\n"


async def test_run_cannot_reach_the_workspace(box):
    (box.workspace / "file").write_text("kept")
    done = await box.run('cat "$1/file"; echo lost > "$1/file"', box.workspace)
    assert (done.stdout, (box.workspace / "file").read_text()) == ("", "kept")


async def test_none_of_the_hosts_variables_are_passed_on(box):
    done = await box.run("printenv")
    names = {line.partition("=")[0] for line in done.stdout.splitlines()} - {"PWD", "SHLVL", "_"}
    assert names == {"PATH", "LANG", "HOME", "TMPDIR", "READ_ONLY", "GIT_CONFIG_NOSYSTEM", "GIT_ATTR_NOSYSTEM"}


CHANGES = """
for place; do
  for change in 'echo x >> $f' ': > $f' 'truncate -s 0 $f' 'rm $f' 'mv $f moved' 'mkdir $place/new' \
      'mkfifo $place/new' 'ln -s x $place/new' 'chmod 777 $f' 'chmod 777 $place' 'touch $f' 'touch -hd 2001-01-01 $f' \
      'ln $f hard' 'ln -sf $f soft; chmod 777 soft' 'touch soft' \
      '(cd $place && chmod 777 file)' 'chmod 777 /dev/fd/7 7< $f'; do
    f=$place/file
    eval "$change" 2> /dev/null && echo "$change"
  done
  chown 1:1 $place/file 2> /dev/null
done
"""


async def test_nothing_outside_the_writable_folders_changes(box):
    before = snapshot(box.shelf), snapshot(box.outside)
    done = await box.exec(CHANGES, box.shelf, box.outside)
    assert done.stdout == ""
    assert (snapshot(box.shelf), snapshot(box.outside)) == before


ATTEMPT = """
import os, sys
def attempt(*actions):
    for action in actions:
        try:
            action()
            print("done")
        except OSError:
            print("refused")
"""


async def test_an_open_read_only_file_cannot_be_changed_either(box):
    before = snapshot(box.shelf)
    code = """
import fcntl, struct
fd = os.open(sys.argv[1], os.O_RDONLY)
set_flags, no_dump = 0x40086602, struct.pack("l", 0x80040)
attempt(lambda: os.fchmod(fd, 0o777), lambda: os.utime(fd), lambda: os.setxattr(fd, "user.a", b"b"),
        lambda: os.truncate(sys.argv[1], 0), lambda: os.open(sys.argv[1], os.O_RDONLY | os.O_TRUNC),
        lambda: fcntl.ioctl(fd, set_flags, no_dump))
"""
    done = await box.python(ATTEMPT + code, box.shelf / "file")
    assert done.stdout.split() == ["refused"] * 6
    assert snapshot(box.shelf) == before


async def test_a_link_swapped_during_chmod_never_leads_outside(box):
    before = snapshot(box.shelf)
    code = """
import threading
open("own", "w").close()
def swap():
    for target in ["own", sys.argv[1]] * 150:
        os.symlink(target, "next"); os.rename("next", "link")
thread = threading.Thread(target=swap)
thread.start()
while thread.is_alive():
    attempt(lambda: os.chmod("link", 0o777))
"""
    done = await box.python(ATTEMPT + code, box.shelf / "file")
    assert (done.exit_code, snapshot(box.shelf)) == (0, before)


async def test_another_process_of_the_same_user_is_out_of_reach(box):
    mark = new_mark()
    code = """
import resource
pid = int(sys.argv[1])
attempt(*(lambda name=name: open(f"/proc/{pid}/{name}", "rb").read(1) for name in ("environ", "cmdline", "maps")),
        lambda: os.kill(pid, 9), lambda: os.killpg(pid, 9),
        lambda: resource.prlimit(pid, resource.RLIMIT_NOFILE, (0, 0)),
        lambda: os.setpriority(os.PRIO_PROCESS, pid, 5), lambda: os.sched_setaffinity(pid, {0}),
        lambda: os.setpgid(pid, 0))
"""
    with subprocess.Popen(["sleep", mark], user=box.user, start_new_session=True) as other:
        try:
            done = await box.python(ATTEMPT + code, other.pid)
            assert done.stdout.split() == ["refused"] * 9
            assert other.poll() is None
        finally:
            other.kill()


async def test_the_hosts_open_files_are_not_inherited(own_box):
    with (own_box.outside / "file").open() as file:
        os.set_inheritable(file.fileno(), True)
        done = await own_box.run('cat <&"$1"', file.fileno())
    assert (done.exit_code, done.stdout) == (1, "")


@pytest.mark.parametrize("network", [False, True])
async def test_the_hosts_unix_sockets_are_out_of_reach(box, network):
    stream, datagram, abstract = box.shelf / "stream", box.workspace / "datagram", f"skill-shell-{uuid.uuid4()}"
    code = """
from socket import *
attempt(lambda: socket(AF_UNIX).connect(sys.argv[1]), lambda: socket(AF_UNIX).connect("\\0" + sys.argv[3]),
        lambda: socketpair(AF_UNIX, SOCK_DGRAM)[0].sendto(b"x", sys.argv[2]),
        lambda: socketpair()[0].connect(sys.argv[1]), socketpair)
"""
    with (
        socket.create_server(str(stream), family=socket.AF_UNIX),
        socket.create_server(f"\0{abstract}", family=socket.AF_UNIX),
        socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as mailbox,
    ):
        mailbox.bind(str(datagram))
        box.own(stream, datagram)
        done = await box.python(ATTEMPT + code, stream, datagram, abstract, network=network)
    assert done.stdout.split() == ["refused"] * 4 + ["done"]


@pytest.mark.parametrize(
    ("name", "network", "reached"), [("run", True, False), ("execute", False, False), ("execute", True, True)]
)
async def test_only_exec_has_the_network_and_only_when_configured(box, name, network, reached):
    with socket.create_server(("127.0.0.1", 0)) as tcp, socket.socket(type=socket.SOCK_DGRAM) as udp:
        udp.bind(("127.0.0.1", 0))
        udp.settimeout(5 if reached else 0)
        command = "echo hi > /dev/udp/127.0.0.1/$2; echo hi > /dev/tcp/127.0.0.1/$1"
        done = await box.run(command, tcp.getsockname()[1], udp.getsockname()[1], name=name, network=network)
        assert (done.exit_code == 0) is reached
        if reached:
            assert udp.recv(9) == b"hi\n"
        else:
            with pytest.raises(BlockingIOError):
                udp.recv(9)


async def test_a_command_has_no_privilege_and_can_gain_none(box):
    code = """
import ctypes, struct
libc = ctypes.CDLL(None)
held = ctypes.create_string_buffer(24)
no_new_privileges, new_user_namespace = 39, 0x10000000
print(libc.capget(struct.pack("Ii", 0x20080522, 0), held), any(held.raw), libc.prctl(no_new_privileges, 0, 0, 0, 0),
      libc.unshare(new_user_namespace))
open("program", "w").close()
attempt(lambda: os.setuid(1), lambda: os.chmod("program", 0o4755), lambda: os.open("new", os.O_CREAT, 0o4755))
"""
    done = await box.python(ATTEMPT + code)
    assert done.stdout.split() == ["0", "False", "1", "-1", "refused", "refused", "refused"]


async def test_a_read_only_folder_cannot_be_mounted_writable(box):
    need("mount")
    await box.exec('mount -o remount,rw,bind "$1"; echo lost > "$1/file"', box.shelf)
    assert (box.shelf / "file").read_text() == "in shelf\n"


EVERYDAY_WORK = """
set -e
touch plain; touch -d @1000000000 plain; mkdir folder; ln -s ../plain folder/link; touch -hd @1100000000 folder/link
echo 'echo ran' > script; chmod +x script; ./script
cp -p plain copy; cp -a folder again; cp -p "$READ_ONLY/file" /usr/bin/true .
tar czf all.tgz --owner=12 --group=34 plain script folder; mkdir out; tar xf all.tgz -C out
stat -c %Y copy out/plain out/folder/link again/link; out/script
git init -q repo; cd repo; echo a > a; git add a; git -c user.name=n -c user.email=n@example.com commit -qm first
git log --format=%s; sed -i s/a/b/ a; cat <(awk '{print}' a) > /dev/stdout; perl -Mstrict -e 'print "perl\\n"'
"""


@pytest.mark.parametrize("name", ["run", "execute"])
async def test_everyday_tools_work_in_the_writable_folders(box, name):
    need("git", "perl")
    done = await box.run(EVERYDAY_WORK, name=name)
    assert done.stderr == ""
    assert done.stdout.split() == ["ran", *["1000000000"] * 2, *["1100000000"] * 2, "ran", "first", "b", "perl"]
    assert (box.workspace / "repo/a").exists() is (name == "execute")


async def test_a_command_can_manage_its_own_processes(box):
    done = await box.run(
        "timeout 0.05 sleep 9; echo $?; sleep 9 & kill $!; wait $!; echo $?; nice setsid -w echo apart"
    )
    assert (done.stdout.split(), done.stderr) == (["124", "143", "apart"], "")
