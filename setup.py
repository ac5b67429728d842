"""Build the Cython kernels. KFOREST_BOUNDSCHECK=1 makes them check every array index."""

import os
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

KERNELS = Path("kforest/_kernels")
CHECKED = os.environ.get("KFOREST_BOUNDSCHECK") == "1"
# Only time stamps decide what is rebuilt, so the two kinds of build must share no file.
BUILD = "build/checked" if CHECKED else "build/plain"
FLAGS = [
    "-O3",
    "-g0",
    "-fno-trapping-math",  # nothing reads the exception flags, and keeping them stops vectorisation
    "-ffp-contract=off",  # so that Arm, which would fuse multiply-adds, rounds as x86 does
]

extensions = [
    Extension(
        f"kforest._kernels.{source.stem}",
        [source.as_posix()],
        include_dirs=[KERNELS.as_posix()],
        depends=[header.as_posix() for header in KERNELS.glob("*.h")],
        extra_compile_args=FLAGS,
    )
    for source in sorted(KERNELS.glob("*.pyx"))
]

setup(
    ext_modules=cythonize(
        extensions,
        build_dir=BUILD,
        compiler_directives={
            "language_level": 3,
            "boundscheck": CHECKED,
            "initializedcheck": CHECKED,
            "wraparound": False,
            "cdivision": True,
        },
    ),
    options={"build": {"build_base": BUILD}, "build_ext": {"parallel": os.cpu_count()}},
)
