import array
import os
import socket
import tempfile

with socket.create_server(("127.0.0.1", 0)) as server:
    with socket.create_connection(server.getsockname(), timeout=30) as client:
        peer, address = server.accept()
        with peer:
            print(address == client.getsockname(), peer.gettimeout(), client.gettimeout(), peer.get_inheritable())
            client.sendall(b"first\nsecond\n")
            client.shutdown(socket.SHUT_WR)
            with peer.makefile() as lines:
                print(list(lines))
            for timeout in 0.01, 0:
                client.settimeout(timeout)
                try:
                    client.recv(1)
                except OSError as error:
                    print(repr(error))

with socket.socket(type=socket.SOCK_DGRAM) as receiver, socket.socket(type=socket.SOCK_DGRAM) as sender:
    receiver.bind(("127.0.0.1", 0))
    sender.sendto(b"datagram", receiver.getsockname())
    buffer = bytearray(4)
    count, (host, port) = receiver.recvfrom_into(buffer)
    print(count, buffer, host, port == sender.getsockname()[1])

with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as named:
    print(repr(named.getsockname()))
    named.bind(os.path.join(folder, "socket"))
    print(os.path.relpath(named.getsockname(), folder))

left, right = socket.socketpair()
with left, right:
    reading, writing = os.pipe()
    socket.send_fds(left, [b"a ", b"pipe"], [writing])
    data, (copy,), flags, _ = socket.recv_fds(right, 16, 1)
    os.write(copy, b"through the copy")
    print(data, flags, os.read(reading, 64), socket.CMSG_SPACE(array.array("i").itemsize))

print(socket.getaddrinfo("127.0.0.1", 80, type=socket.SOCK_STREAM))
print(socket.inet_ntop(socket.AF_INET6, socket.inet_pton(socket.AF_INET6, "0:0::ffff:1.2.3.4")))
for address in ("127.0.0.1", 65536), "127.0.0.1", ("a\0b", 0), (1, 0), ("127.0.0.1",):
    with socket.socket() as unbound:
        try:
            unbound.bind(address)
        except (TypeError, OverflowError) as error:
            print(repr(error))
