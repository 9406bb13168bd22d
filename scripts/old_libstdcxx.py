"""Makes FOLDER/libstdc++.so, with which a new GCC links for the libstdc++ of manylinux_2_28.

Usage: old_libstdcxx.py COMPILER FOLDER

As in the manylinux images, all that the old library has comes from the user's system, and only the
rest is linked in. A wholly private copy would keep its own exception state and error categories,
apart from those of a C++ program that links trbm. The linker reads only the old library's symbols,
so a stub stands in for it: the compiler's own symbols, up to the old library's versions.
"""

import re
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

NEWEST = {"GLIBCXX": (3, 4, 24), "CXXABI": (1, 3, 11)}
SECTIONS = {"FUNC": ".text", "OBJECT": ".bss", "TLS": '.section .tbss,"awT",%nobits'}
TYPES = {"FUNC": "function", "OBJECT": "object", "TLS": "tls_object"}
SYMBOL = re.compile(r"(\w+) (FUNC|OBJECT|TLS) +\w+ +\w+ +\d+ (\w+)@@?(GLIBCXX|CXXABI)_([\d.]+)")


def output(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True).strip()


def main(compiler: str, folder: Path) -> None:
    shared, static = (output(compiler, f"-print-file-name=libstdc++.{end}") for end in ("so", "a"))
    symbols = {}
    table = output(output(compiler, "-print-prog-name=readelf"), "--dyn-syms", "--wide", shared)
    for size, kind, name, family, version in SYMBOL.findall(table):
        if tuple(map(int, version.split("."))) <= NEWEST[family]:
            symbols[name] = max(symbols.get(name, ()), (f"{family}_{version}", kind, size))

    source, versions = [], defaultdict(str)
    for name, (version, kind, size) in symbols.items():
        source += [SECTIONS[kind], ".balign 16", f".globl {name}", f".type {name},%{TYPES[kind]}"]
        source += [f".size {name},{size}", f"{name}: .zero {size}+1"]
        versions[version] += f"{name}; "

    folder.mkdir(parents=True, exist_ok=True)
    assembly, script, stub = folder / "stub.s", folder / "stub.map", folder / "stub.so"
    assembly.write_text("\n".join([*source, ""]))
    script.write_text("".join(f"{version} {{ {names}}};\n" for version, names in versions.items()))
    link = f"-Wl,-soname,libstdc++.so.6,--version-script,{script}"
    output(compiler, "-shared", "-nostdlib", link, assembly, "-o", stub)
    (folder / "libstdc++.so").write_text(f'INPUT("{stub}" "{static}")\n')


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]).resolve())
