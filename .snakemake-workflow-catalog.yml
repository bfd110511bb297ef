usage:
  mandatory-flags:
    desc: Install the gramsweep package beside Snakemake first; the Snakefile imports it.
  software-stack-deployment:
    conda: true
    apptainer: false
    apptainer+conda: false
  report: true
