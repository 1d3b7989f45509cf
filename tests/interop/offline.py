"""Runs inside a new network namespace: `offline.py CHANNEL PORT,PORT COMMAND...`.

Brings loopback up, listens on the ports, hands the listening sockets to the test over the socket CHANNEL, and becomes
the command. Those ports are all that the command can reach.
"""

import fcntl
import os
import socket
import struct
import sys

SIOCSIFFLAGS, IFF_UP = 0x8914, 1

if __name__ == "__main__":
    _, descriptor, ports, *command = sys.argv
    with socket.socket() as control:
        fcntl.ioctl(control, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
    listeners = [socket.create_server(("127.0.0.1", int(port))) for port in ports.split(",")]
    with socket.socket(fileno=int(descriptor)) as channel:
        socket.send_fds(channel, [b"."], [listener.fileno() for listener in listeners])
    os.execvp(command[0], command)
