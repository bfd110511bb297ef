#!/usr/bin/env bash
# With `--sdm conda`, Snakemake runs this in the new environment. The Snakefile sets both variables.
set -euo pipefail
# A wheel requires the Python version that it was built for.
conda install --yes --quiet --override-channels --channel conda-forge --prefix "$CONDA_PREFIX" "python=$GRAMSWEEP_PYTHON"
python -m pip install "gramsweep[japanese] @ ${GRAMSWEEP_SOURCE:?set it to a URL of gramsweep}"
