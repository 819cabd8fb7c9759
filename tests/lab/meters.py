"""A lab machine's own meters: an ACPI power meter, and a BMC that answers DCMI."""

import contextlib
import socket
import struct
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path

SECONDS_A_STEP = 10

# The framing of QEMU's ipmi-bmc-extern: see hw/ipmi/ipmi_bmc_extern.c.
MESSAGE_END, CONTROL_END, ESCAPE = 0xA0, 0xA1, 0xAA
GET_DEVICE_ID, GET_POWER_READING = (0x06, 0x01), (0x2C, 0x02)
DONE, NO_SUCH_COMMAND = b"\x00", b"\xc1"


def acpi_meter_asl(watts: Sequence[int]) -> str:
    """A meter that shows each of the watts in turn. ACPI's Timer counts in steps of 100 ns."""
    milliwatts = ", ".join(str(1000 * figure) for figure in watts)
    return f"""DefinitionBlock("", "SSDT", 2, "LAB", "METER", 1) {{ Device(\\_SB.PMI0) {{
        Name(_HID, "ACPI000D")
        Name(STEP, Package() {{ {milliwatts} }})
        Name(_PMC, Package() {{ 1, 0, 0, 99000, 100, 100, 1000, 0, 0, 0, 0, "Lab", "1", "Lab" }})
        Name(_PMD, Package() {{ \\_SB }})
        Method(_GAI) {{ Return(100) }}
        Method(_PMM) {{ Return(DerefOf(STEP[Timer / {SECONDS_A_STEP * 10**7} % {len(watts)}])) }}
    }} }}
    """


def answer(function: int, command: int, watts: int) -> bytes:
    """The mean over the BMC's own long period is made to differ from the present power."""
    if (function, command) == GET_DEVICE_ID:
        return DONE + bytes([0x20, 1, 1, 0, 0x02, 0, 0, 0, 0, 0, 0])
    if (function, command) == GET_POWER_READING:
        return DONE + struct.pack("<B4H2IB", 0xDC, watts, 1, 2 * watts, watts // 2, 0, 10**6, 0x40)
    return NO_SUCH_COMMAND


def frame(message: bytes) -> bytes:
    framed = bytearray()
    for byte in message + bytes([-sum(message) % 256]):
        framed += bytes([ESCAPE, byte | 0x10] if byte in (MESSAGE_END, CONTROL_END, ESCAPE)
                        else [byte])
    return bytes(framed + bytes([MESSAGE_END]))


def requests(connection: socket.socket) -> Iterator[bytes]:
    message, escaped = bytearray(), False
    while received := connection.recv(256):
        for byte in received:
            if byte == MESSAGE_END:
                yield bytes(message)
            if byte in (MESSAGE_END, CONTROL_END):
                message.clear()
            elif byte != ESCAPE:
                message.append(byte & ~0x10 if escaped else byte)
            escaped = byte == ESCAPE


def serve(listener: socket.socket, watts: int) -> None:
    with contextlib.suppress(OSError), listener.accept()[0] as connection:
        for sequence, target, command, *_ in requests(connection):
            reply = bytes([sequence, target | 4, command]) + answer(target >> 2, command, watts)
            connection.sendall(frame(reply))


@contextlib.contextmanager
def bmc(job: Path, watts: int | None) -> Iterator[list[str]]:
    """Serves a socket in the job's folder, and yields QEMU's arguments for it.

    "reconnect" makes QEMU connect only after it has made the interface, without which it crashes.
    """
    if watts is None:
        yield []
        return
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(job / "bmc"))
        listener.listen()
        threading.Thread(target=serve, args=(listener, watts), daemon=True).start()
        yield ["-chardev", f"socket,id=bmc,path={job}/bmc,reconnect=1",
               "-device", "ipmi-bmc-extern,id=controller,chardev=bmc",
               "-device", "isa-ipmi-kcs,bmc=controller,irq=0"]
