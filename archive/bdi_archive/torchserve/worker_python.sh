#!/bin/sh
# TorchServe starts its workers with this script. It restores the variable that the launcher
# replaced for the JVM.
if [ -n "${BDI_CUDA_VISIBLE_DEVICES+set}" ]; then
    export CUDA_VISIBLE_DEVICES="$BDI_CUDA_VISIBLE_DEVICES"
else
    unset CUDA_VISIBLE_DEVICES
fi
exec "$BDI_PYTHON" "$@"
