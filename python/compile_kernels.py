#!/usr/bin/env python3
"""Compiles a file of kernels to a fat binary, as `nvcc -fatbin -arch=all-major` does, for a build with no nvcc.

It uses NVRTC 12, whose code loads under drivers for CUDA 12 and 13 alike."""

import argparse
import ctypes
import sys
from importlib import metadata
from pathlib import Path

# NVRTC has no standard library, and this is all of it that the kernels use.
CSTDINT = b"""namespace std {
using uint8_t = unsigned char;
using uint32_t = unsigned;
using uint64_t = unsigned long;
}"""


def load(package: str, library: str) -> ctypes.CDLL:
    return ctypes.CDLL(str(next(file for file in metadata.files(package) or [] if file.name == library).locate()))


def check(status: int, step: str) -> None:
    if status != 0:
        sys.exit(f"compile_kernels.py: {step} failed with status {status}")


def strings(*items: bytes) -> "ctypes.Array[ctypes.c_char_p]":
    return (ctypes.c_char_p * len(items))(*items)


def fetch(library: ctypes.CDLL, function: str, handle: ctypes.c_void_p) -> bytes:
    """Calls one of the functions that fill a buffer, whose size a twin function gives."""
    size = ctypes.c_size_t()
    check(library[function + "Size"](handle, ctypes.byref(size)), function)
    buffer = ctypes.create_string_buffer(size.value)
    check(library[function](handle, buffer), function)
    return buffer.raw


def major_architectures(nvrtc: ctypes.CDLL) -> list[int]:
    count = ctypes.c_int()
    check(nvrtc.nvrtcGetNumSupportedArchs(ctypes.byref(count)), "counting architectures")
    numbers = (ctypes.c_int * count.value)()
    check(nvrtc.nvrtcGetSupportedArchs(numbers), "listing architectures")
    return [number for number in numbers if number % 10 == 0]


def compile_for(nvrtc: ctypes.CDLL, source: Path, include: str, architecture: int) -> ctypes.c_void_p:
    program = ctypes.c_void_p()
    check(nvrtc.nvrtcCreateProgram(ctypes.byref(program), source.read_bytes(), source.name.encode(), 1,
                                   strings(CSTDINT), strings(b"cstdint")), "reading the source")
    options = strings(b"-std=c++17", b"-I" + bytes(Path(include)), b"-arch=sm_%d" % architecture)
    if nvrtc.nvrtcCompileProgram(program, len(options), options) != 0:
        sys.exit(fetch(nvrtc, "nvrtcGetProgramLog", program).decode(errors="replace"))
    return program


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-I", dest="include", required=True)
    parser.add_argument("-o", dest="output", type=Path, required=True)
    parser.add_argument("source", type=Path)
    arguments = parser.parse_args()

    nvrtc = load("nvidia-cuda-nvrtc-cu12", "libnvrtc.so.12")
    packer = load("nvidia-nvfatbin-cu12", "libnvfatbin.so.12")
    fatbin = ctypes.c_void_p()
    check(packer.nvFatbinCreate(ctypes.byref(fatbin), strings(b"-compress=false"), ctypes.c_size_t(1)), "packing")
    architectures = major_architectures(nvrtc)
    for architecture in architectures:
        program = compile_for(nvrtc, arguments.source, arguments.include, architecture)
        code, name = fetch(nvrtc, "nvrtcGetCUBIN", program), b"%d" % architecture
        check(packer.nvFatbinAddCubin(fatbin, code, ctypes.c_size_t(len(code)), name, None), "packing code")
        if architecture == max(architectures):  # Later cards compile this.
            ptx = fetch(nvrtc, "nvrtcGetPTX", program)
            check(packer.nvFatbinAddPTX(fatbin, ptx, ctypes.c_size_t(len(ptx)), name, None, None), "packing PTX")

    size = ctypes.c_size_t()
    check(packer.nvFatbinSize(fatbin, ctypes.byref(size)), "measuring the fat binary")
    image = ctypes.create_string_buffer(size.value)
    check(packer.nvFatbinGet(fatbin, image), "writing the fat binary")
    arguments.output.write_bytes(image.raw)


if __name__ == "__main__":
    main()
