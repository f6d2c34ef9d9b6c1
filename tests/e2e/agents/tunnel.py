"""An HTTP proxy that leads nowhere but to the scripted model. It plays every host itself, with the given certificate."""

import asyncio
import ssl
import sys

CERTIFICATE, KEY, MODEL_PORT, LOG = sys.argv[1:]
tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
tls.load_cert_chain(CERTIFICATE, KEY)


async def pump(source, sink):
    try:
        while data := await source.read(65536):
            sink.write(data)
            await sink.drain()
    except OSError:
        pass
    sink.close()


async def serve(reader, writer):
    method, target = (await reader.readuntil(b"\r\n\r\n")).decode().split()[:2]
    with open(LOG, "a") as log:
        print(method, target, file=log)
    writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
    await writer.start_tls(tls)
    answers, questions = await asyncio.open_connection("127.0.0.1", MODEL_PORT)
    await asyncio.gather(pump(reader, questions), pump(answers, writer))


async def main():
    server = await asyncio.start_server(serve, "127.0.0.1", 0)
    print(server.sockets[0].getsockname()[1], flush=True)
    await asyncio.to_thread(sys.stdin.read)


asyncio.run(main())
