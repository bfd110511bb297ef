# The build requirements. In this environment, `pip install -c envs/requirements.txt .` installs gramsweep.
# For gramsweep 0.3.0. Snakemake identifies an environment by this file's content, so a new version gets a new one.
name: gramsweep
channels:
  - conda-forge
dependencies:
  - python >=3.14
  - c-compiler
  - pip
