"""Packages that no tool on hand writes, made from given parts and read back without calview."""

import io
import struct
import sys
import zipfile

import msgpack

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd


def kpack(bundles, scheme="zstd-per-kernel"):
    """`bundles` has, for each PATH#N, its code objects by target."""
    toc, blobs = {}, []
    for key, code_objects in bundles.items():
        for target, data in code_objects.items():
            toc.setdefault(key, {})[target] = {"type": "hsaco", "ordinal": len(blobs), "original_size": len(data)}
            blobs.append(data)
    targets = sorted({target for entries in toc.values() for target in entries})
    table = {"format_version": 1, "group_name": "test", "gfx_arch_family": "all", "gfx_arches": targets, "toc": toc}
    table["compression_scheme"] = scheme
    if scheme == "none":
        payload, table["blobs"] = b"", []
        for data in blobs:
            table["blobs"].append({"offset": 64 + len(payload), "size": len(data)})
            payload += data
    else:
        frames = map(zstd.compress, blobs)
        payload = struct.pack("<I", len(blobs)) + b"".join(struct.pack("<I", len(frame)) + frame for frame in frames)
        table |= {"zstd_offset": 64, "zstd_size": len(payload)}
    return struct.pack("<4sIQ48x", b"KPAK", 1, 64 + len(payload)) + payload + msgpack.packb(table)


def read_kpack(data):
    """The reverse of `kpack`. It insists on all that the format's own runtime checks."""
    magic, version, table_offset = struct.unpack_from("<4sIQ", data)
    assert (magic, version) == (b"KPAK", 1)
    table = msgpack.unpackb(data[table_offset:])
    if table["compression_scheme"] == "none":
        blobs = [data[blob["offset"] :][: blob["size"]] for blob in table["blobs"]]
    else:
        region, blobs = io.BytesIO(data[table["zstd_offset"] :][: table["zstd_size"]]), []
        for _ in range(int.from_bytes(region.read(4), "little")):
            blobs.append(zstd.decompress(region.read(int.from_bytes(region.read(4), "little"))))
        assert table["zstd_offset"] + region.tell() == table_offset
    entries = [entry for entries in table["toc"].values() for entry in entries.values()]
    assert all(len(blobs[entry["ordinal"]]) == entry["original_size"] for entry in entries)
    return {
        key: {target: blobs[entry["ordinal"]] for target, entry in entries.items()}
        for key, entries in table["toc"].items()
    }


def kpack_marker(*paths, name="lib/libhip.so"):
    return msgpack.packb({"kpack_search_paths": paths, "kernel_name": name})


def offload_binary(images):
    """Version 2, from the images by target. The entries share their strings, and the images have no padding."""
    pairs = [[("triple", "amdgcn-amd-amdhsa"), ("arch", target)] for target in images]
    strings_at = 32 + (40 + 2 * 24) * len(images)
    strings, offsets = b"\0", {}
    for text in dict.fromkeys(text for entry in pairs for pair in entry for text in pair):
        offsets[text] = strings_at + len(strings)
        strings += text.encode() + b"\0"
    strings += bytes(-len(strings) % 8)
    entries = tables = body = b""
    for entry, data in zip(pairs, images.values(), strict=True):
        places = (32 + 40 * len(images) + len(tables), 2, strings_at + len(strings) + len(body), len(data))
        entries += struct.pack("<HHI4Q", 1, 4, 0, *places)
        tables += b"".join(struct.pack("<3Q", offsets[key], offsets[value], len(value)) for key, value in entry)
        body += data
    rest = entries + tables + strings + body + bytes(-len(body) % 8)
    return b"\x10\xff\x10\xad" + struct.pack("<I3Q", 2, 32 + len(rest), 32, len(images)) + rest


def zipped(files, method=zipfile.ZIP_DEFLATED):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        for name, data in files.items():
            archive.writestr(zipfile.ZipInfo(name), data, method)
    return stream.getvalue()
