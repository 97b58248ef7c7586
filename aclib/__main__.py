from aclib.cli.main import main

main()
