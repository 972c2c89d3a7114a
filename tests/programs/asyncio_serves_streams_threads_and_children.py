import asyncio
import sys


async def shout(reader, writer):
    writer.write((await reader.read()).upper())
    await writer.drain()
    writer.close()


async def main():
    async with await asyncio.start_server(shout, "127.0.0.1", 0) as server:
        reader, writer = await asyncio.open_connection(*server.sockets[0].getsockname())
        writer.write(b"abc" * 500_000)
        writer.write_eof()
        print(await reader.read() == b"ABC" * 500_000)
        writer.close()
    print(await asyncio.to_thread(sum, range(10)))
    child = await asyncio.create_subprocess_exec(sys.executable, "-c", "print(input()[::-1])", stdin=-1, stdout=-1)
    print(await child.communicate(b"krait\n"), child.returncode)


asyncio.run(main())
