from gramsweep.cli import main

main(prog_name="gramsweep")
