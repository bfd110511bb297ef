"""Builds each .pyx file in kernels/ as a module of gramsweep.kernels."""

import os
import platform
import sys
import tempfile
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.errors import CompileError, LinkError

IS_CHECKED = os.environ.get("GRAMSWEEP_CHECKED") == "1"
# Fused multiply-add rounds differently, so contraction would make results depend on the compiler.
COMPILER_FLAGS = ["-O3", "-g0", "-ffp-contract=off", "-fno-math-errno", "-fno-trapping-math", "-fno-wrapv"]
COMPILER_FLAGS += ["-Wno-unused-function"]  # Cython emits unused struct converters.
COMPILER_FLAGS += ["-Wno-psabi"]  # No vector crosses the boundary of a module.
SANITIZER_FLAGS = ["-g", "-fsanitize=address"] if IS_CHECKED else []
X86_SCALAR_FLAGS = ["-mbmi", "-mbmi2", "-mlzcnt", "-mprfchw"]
# A module whose name ends with one of these keys is built for that instruction set, on its architecture only.
INSTRUCTION_SETS = {
    "avx2": ("x86_64", ["-DGRAMSWEEP_AVX2", "-mavx2", *X86_SCALAR_FLAGS]),
    "avx512": (
        "x86_64",
        [
            "-DGRAMSWEEP_AVX512",
            "-mavx512bw",
            "-mavx512vl",
            "-mavx512dq",
            "-mavx512vnni",
            *X86_SCALAR_FLAGS,
        ],
    ),
    "neon": ("aarch64", ["-DGRAMSWEEP_NEON", "-march=armv8.2-a+dotprod"]),
}
ARCHITECTURE = {"amd64": "x86_64", "arm64": "aarch64"}.get(platform.machine().lower(), platform.machine())
KERNEL_DIRECTORIES = sorted(str(path) for path in Path("kernels").iterdir() if path.is_dir())
# kernels/common/openmp.pyx calls this OpenMP 5.0 function, which GCC before version 9 lacks.
OPENMP_PROBE = "#include <omp.h>\nint main(void) { return omp_pause_resource_all(omp_pause_soft); }\n"


def create_extensions() -> list[Extension]:
    extensions = []
    for source in sorted(Path("kernels").rglob("*.pyx")):
        architecture, flags = INSTRUCTION_SETS.get(source.stem.rpartition("_")[2], (ARCHITECTURE, []))
        if architecture == ARCHITECTURE:
            extension = Extension(
                f"gramsweep.kernels.{source.stem}",
                [str(source)],
                include_dirs=KERNEL_DIRECTORIES,
                extra_compile_args=COMPILER_FLAGS + SANITIZER_FLAGS + flags,
                depends=sorted(str(header) for header in Path("kernels").rglob("*.h")),
                extra_link_args=[*SANITIZER_FLAGS],
            )
            extensions.append(extension)
    return extensions


def cythonize_extensions(extensions: list[Extension]) -> list[Extension]:
    return cythonize(
        extensions,
        include_path=KERNEL_DIRECTORIES,
        build_dir="build/checked" if IS_CHECKED else "build/plain",
        nthreads=os.process_cpu_count(),
        compiler_directives={
            "language_level": 3,
            "boundscheck": IS_CHECKED,
            "initializedcheck": IS_CHECKED,
            "wraparound": False,
            "cdivision": True,
        },
    )


def list_openmp_flags() -> list[tuple[list[str], list[str]]]:
    """Return the candidate pairs of compiler flags and linker flags that enable OpenMP."""
    candidates = [(["-fopenmp"], ["-fopenmp"])]
    if sys.platform == "darwin":  # Apple's compiler has no runtime library, but can use Homebrew's.
        prefix = f"{os.environ.get('HOMEBREW_PREFIX', '/opt/homebrew')}/opt/libomp"
        candidates.append(
            (["-Xpreprocessor", "-fopenmp", f"-I{prefix}/include"], [f"-L{prefix}/lib", "-lomp"])
        )
    return candidates


class BuildKernels(build_ext):
    """Enables OpenMP if the compiler supports it. Otherwise the kernels run on one thread."""

    def build_extensions(self) -> None:
        for compiler_flags, linker_flags in list_openmp_flags():
            if self.can_build_openmp_probe(compiler_flags, linker_flags):
                for extension in self.extensions:
                    extension.extra_compile_args += compiler_flags
                    extension.extra_link_args += linker_flags
                break
        else:
            self.warn("the compiler does not support OpenMP 5.0; the kernels will run on one thread")
        self.parallel = self.parallel or os.process_cpu_count()
        super().build_extensions()

    def can_build_openmp_probe(self, compiler_flags: list[str], linker_flags: list[str]) -> bool:
        with tempfile.TemporaryDirectory() as directory:
            source = Path(directory, "probe.c")
            source.write_text(OPENMP_PROBE)
            try:
                objects = self.compiler.compile([str(source)], directory, extra_postargs=compiler_flags)
                self.compiler.link_executable(objects, "probe", directory, extra_postargs=linker_flags)
            except CompileError, LinkError:
                return False
        return True


if __name__ == "__main__":
    setup(ext_modules=cythonize_extensions(create_extensions()), cmdclass={"build_ext": BuildKernels})
