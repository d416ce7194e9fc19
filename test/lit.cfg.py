import os

import lit.formats

config.name = "IndexedUpdate"
config.test_format = lit.formats.ShTest()
config.test_source_root = os.path.dirname(__file__)
config.suffixes = [".mlir"]
config.excludes = ["Inputs"]

config.environment["PATH"] = os.pathsep.join(
    (config.iu_bin_dir, config.llvm_bin_dir, config.environment["PATH"])
)

config.environment["IU_CACHE_DIR"] = ""

# `%run` then compares this command, an `iu-run` for another machine, with ours.
if emulated := lit_config.params.get("emulated"):
    config.environment["IU_EMULATED"] = emulated
    config.environment.update({k: v for k, v in os.environ.items() if k.startswith("QEMU_")})

simulator = os.path.join(config.test_exec_root, "Simulator")
config.environment["IU_SIMULATOR"] = simulator

libraries = ",".join(
    (
        os.path.join(config.llvm_lib_dir, "libmlir_runner_utils.so"),
        os.path.join(config.llvm_lib_dir, "libmlir_c_runner_utils.so"),
        config.openmp_library,
    )
)
config.substitutions.append(
    ("%mlir-runner", f"mlir-runner --entry-point-result=void --shared-libs={libraries}")
)
config.substitutions.append(("%mlir-opt", f"env LD_PRELOAD={config.asan_library} mlir-opt"))
config.substitutions.append(("%run", os.path.join(config.test_source_root, "run-each-way.sh")))
config.substitutions.append(("%simulator", simulator))
config.substitutions.append(("%plugin", os.path.join(config.iu_lib_dir, "IndexedUpdatePlugin.so")))
